// Which counters a launch gets.
#pragma once

#include <regex.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "gpu/counters/profile.h"

namespace hipx::gpu::counters {

// Never freed, as records point at its names. Choosing the same set again gives the same object.
class CounterSet {
 public:
  CounterSet(std::vector<std::string> counterNames, std::optional<regex_t> kernels)
      : names(std::move(counterNames)), kernels_(kernels) {}

  const std::vector<std::string> names;
  mutable std::atomic<bool> hasFailed{false};  // and that has been said

  bool wants(const char* kernelName) const;

  // Made on first use. Null, with the reason in hipx_error, if that GPU cannot count the set.
  Profile* profileFor(const Device& gpu);

  // Frees what no dispatch in flight uses.
  void trim();

 private:
  const std::optional<regex_t> kernels_;
  std::mutex mutex_;
  std::map<const Device*, std::unique_ptr<Profile>> profiles_;
};

// For a launch that this thread is making: what its hooks selected, else the process's set. Null for none.
CounterSet* setForLaunch();

bool isAnySetSelected();

}  // namespace hipx::gpu::counters
