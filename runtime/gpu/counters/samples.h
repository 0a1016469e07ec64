// The counts of one event from all over a GPU, and what a formula can do with them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hipx::gpu::counters {

enum Dimension : size_t { kXcc, kInstance, kShaderEngine, kShaderArray, kWgp, kDimensionCount };

// As counters.tsv spells it.
std::optional<Dimension> dimensionNamed(const std::string& name);

struct Sample {
  double value = 0;
  std::array<uint32_t, kDimensionCount> place{};  // 0 in a dimension that its block lacks
};

// In the order of their places.
using Samples = std::vector<Sample>;

struct GpuShape {
  uint32_t xccs;
  uint32_t enginesPerXcc;
  uint32_t arraysPerEngine;

  static GpuShape of(uint32_t topologyNode);

  // Adds the counts of one instance of a block, which aqlprofile reads by XCC, engine, array and WGP.
  void place(uint32_t instance, const std::vector<double>& counts, Samples& samples) const;
};

// `how` is sum, avr, min or max. Without a dimension, one sample is left.
Samples reduce(const std::string& how, const Samples& samples, std::optional<Dimension> over = {});

Samples samplesAt(const Samples& samples, Dimension dimension, const std::vector<uint32_t>& indices);

// Sample by sample. A single number goes with each; counts from blocks of unlike shapes give NaN.
Samples combine(char operation, const Samples& left, const Samples& right);

}  // namespace hipx::gpu::counters
