// Which counters a launch gets.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/guarded.h"
#include "gpu/counters/profile.h"
#include "gpu/kernels/kernel_filter.h"

namespace hipx::gpu::counters {

// Never freed, as records point at its names. Choosing the same set again gives the same object.
class CounterSet {
 public:
  CounterSet(std::vector<std::string> counterNames, const KernelFilter* filter)
      : names(std::move(counterNames)), kernels(filter) {}

  const std::vector<std::string> names;
  const KernelFilter* const kernels;           // null for all
  mutable std::atomic<bool> hasFailed{false};  // and that has been said

  // Tried once, on first use. Null, with the reason in hipx_error, if that GPU cannot count the set.
  Profile* profileFor(const Device& gpu);

  // Frees what no dispatch in flight uses.
  void trim();

 private:
  struct Attempt {
    std::unique_ptr<Profile> profile;
    std::string failure;
  };

  Guarded<std::map<const Device*, Attempt>> attempts_{InChild::Fresh};
};

// For a launch that this thread is making: what its hooks selected, else the process's set. Null for none.
CounterSet* setForLaunch();

bool isAnySetSelected();

}  // namespace hipx::gpu::counters
