// Keeps the records of kernels, for a case to check.
#pragma once

#include <hipx/hipx.hpp>
#include <map>
#include <string>
#include <vector>

#include "kernels.h"

using Counters = std::map<std::string, double>;

struct Kernel {
  hipx_activity record;  // its pointers are stale
  std::string annotation;
  Counters counters;

  unsigned waves() const { return record.grid[0] * record.grid[1] / 64; }
};

class Collector {
 public:
  Collector() : handle_(hipx::onActivity([this](const hipx::Activity& activity) { keep(activity); })) {}
  ~Collector() { handle_.remove(); }

  // All that was launched since the last call.
  std::vector<Kernel> take() {
    CHECK(hipx::flushActivity(std::chrono::seconds(50)) == 0);
    return std::move(kernels_);
  }

 private:
  void keep(const hipx::Activity& activity) {
    const bool isHipsOwn = strstr(activity.name, "__amd_rocclr") != nullptr;
    if (activity.kind != HIPX_ACTIVITY_KERNEL || isHipsOwn) return;
    Kernel& kernel = kernels_.emplace_back(Kernel{activity, activity.annotation, {}});
    for (uint32_t i = 0; i < activity.counter_count; i++) {
      kernel.counters[activity.counters[i].name] = activity.counters[i].value;
    }
  }

  std::vector<Kernel> kernels_;
  hipx::Handle handle_;
};
