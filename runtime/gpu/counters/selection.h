// Which counters a launch gets.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/guarded.h"
#include "gpu/counters/kernel_pattern.h"
#include "gpu/counters/profile.h"

namespace hipx::gpu::counters {

// Never freed, as records point at its names. Choosing the same set again gives the same object.
class CounterSet {
 public:
  CounterSet(std::vector<std::string> counterNames, KernelPattern* kernels)
      : names(std::move(counterNames)), kernels_(kernels) {}

  const std::vector<std::string> names;
  mutable std::atomic<bool> hasFailed{false};  // and that has been said

  bool wants(const char* kernelName) const { return kernels_ == nullptr || kernels_->matches(kernelName); }

  // Tried once, on first use. Null, with the reason in hipx_error, if that GPU cannot count the set.
  Profile* profileFor(const Device& gpu);

  // Frees what no dispatch in flight uses.
  void trim();

 private:
  struct Attempt {
    std::unique_ptr<Profile> profile;
    std::string failure;
  };

  KernelPattern* const kernels_;  // null for all
  Guarded<std::map<const Device*, Attempt>> attempts_{InChild::Fresh};
};

// For a launch that this thread is making: what its hooks selected, else the process's set. Null for none.
CounterSet* setForLaunch();

bool isAnySetSelected();

}  // namespace hipx::gpu::counters
