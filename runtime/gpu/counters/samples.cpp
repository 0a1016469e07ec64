#include "gpu/counters/samples.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "gpu/devices/driver_nodes.h"

namespace hipx::gpu::counters {
namespace {

double reduced(const std::string& how, const std::vector<double>& values) {
  if (how == "min") return *std::min_element(values.begin(), values.end());
  if (how == "max") return *std::max_element(values.begin(), values.end());
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return how == "avr" ? sum / static_cast<double>(values.size()) : sum;
}

}  // namespace

std::optional<Dimension> dimensionNamed(const std::string& name) {
  constexpr const char* kNames[kDimensionCount] = {"XCC", "INSTANCE", "SHADER_ENGINE", "SHADER_ARRAY", "WGP"};
  const auto* found = std::find(std::begin(kNames), std::end(kNames), name);
  return found != std::end(kNames) ? std::optional(static_cast<Dimension>(found - kNames)) : std::nullopt;
}

GpuShape GpuShape::of(uint32_t topologyNode) {
  const auto count = [&](const char* name) {
    return std::max(1u, static_cast<uint32_t>(propertyOf(topologyNode, name).value_or(1)));
  };
  const uint32_t xccs = count("num_xcc"), arrays = count("simd_arrays_per_engine");
  return {xccs, std::max(1u, count("array_count") / arrays / xccs), arrays};
}

void GpuShape::place(uint32_t instance, const std::vector<double>& counts, Samples& samples) const {
  // A block that is not repeated in a dimension has too few counts to be divided by it.
  const auto share = [](uint32_t total, uint32_t parts) {
    return total % parts == 0 ? total / parts : total;
  };
  const uint32_t perXcc = share(counts.size(), xccs);
  const uint32_t perEngine = share(perXcc, enginesPerXcc);
  const uint32_t perArray = share(perEngine, arraysPerEngine);
  for (uint32_t i = 0; i < counts.size(); i++) {
    samples.push_back(
        {counts[i], {i / perXcc, instance, i % perXcc / perEngine, i % perEngine / perArray, i % perArray}});
  }
}

Samples reduce(const std::string& how, const Samples& samples, std::optional<Dimension> over) {
  std::map<decltype(Sample::place), std::vector<double>> groups;
  for (Sample sample : samples) {
    if (over) {
      sample.place[*over] = 0;
    } else {
      sample.place = {};
    }
    groups[sample.place].push_back(sample.value);
  }
  Samples result;
  for (const auto& [place, values] : groups) result.push_back({reduced(how, values), place});
  return result;
}

Samples samplesAt(const Samples& samples, Dimension dimension, const std::vector<uint32_t>& indices) {
  Samples result;
  std::copy_if(samples.begin(), samples.end(), std::back_inserter(result), [&](const Sample& sample) {
    return std::find(indices.begin(), indices.end(), sample.place[dimension]) != indices.end();
  });
  return result;
}

Samples combine(char operation, const Samples& left, const Samples& right) {
  if (left.size() != right.size() && left.size() != 1 && right.size() != 1) return {{NAN}};
  Samples result = left.size() == 1 ? right : left;
  for (size_t i = 0; i < result.size(); i++) {
    const double a = left[i % left.size()].value;
    const double b = right[i % right.size()].value;
    switch (operation) {
      case '+': result[i].value = a + b; break;
      case '-': result[i].value = a - b; break;
      case '*': result[i].value = a * b; break;
      default: result[i].value = a / b;
    }
  }
  return result;
}

}  // namespace hipx::gpu::counters
