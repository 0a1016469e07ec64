// A profiler as a framework would have it: it sums up the device time of each of the framework's operations.
#pragma once

#include <cinttypes>
#include <cstdio>
#include <hipx/hipx.hpp>
#include <map>
#include <mutex>
#include <string>

class Profiler {
 public:
  void start() {
    totals_.clear();
    hipx::TracerOptions options;
    options.select = "@launch,@copy,@fill,@gpu";
    options.onEnter = [](const hipx::TracedCall& call) { call.state<Entry>().time = call.time; };
    options.onExit = [this](const hipx::TracedCall& call) {
      const std::lock_guard lock(mutex_);
      totals_[hipx::Annotation::current()].hostTime += call.time - call.state<Entry>().time;
    };
    options.onActivity = [this](const hipx::ActivityBatch& batch) {
      const std::lock_guard lock(mutex_);
      for (const hipx::Activity& work : batch) add(work);
    };
    tracer_.start(std::move(options));
  }

  // No synchronisation is needed first: stop waits for the work that has been launched.
  void stopAndPrint() {
    const hipx::TraceCounts counts = tracer_.stop();
    printf("%-20s %8s %12s %10s %10s\n", "operation", "kernels", "bytes moved", "host us", "device us");
    for (const auto& [operation, total] : totals_) {
      printf("%-20s %8d %12" PRIu64 " %10" PRIu64 " %10" PRIu64 "\n", operation.c_str(), total.kernels,
             total.bytes, total.hostTime / 1000, total.deviceTime / 1000);
    }
    if (counts.missing > 0) printf("%" PRIu64 " kernels or copies had not ended\n", counts.missing);
  }

 private:
  struct Entry {
    uint64_t time;
  };
  struct Total {
    int kernels = 0;
    uint64_t bytes = 0;
    uint64_t hostTime = 0;
    uint64_t deviceTime = 0;
  };

  void add(const hipx::Activity& work) {
    Total& total = totals_[work.annotation];
    total.deviceTime += work.end - work.start;
    if (work.kind == HIPX_ACTIVITY_KERNEL) {
      total.kernels++;
    } else {
      total.bytes += work.bytes;
    }
  }

  std::mutex mutex_;
  std::map<std::string, Total> totals_;
  hipx::Tracer tracer_;  // last, so that it stops before the rest goes
};
