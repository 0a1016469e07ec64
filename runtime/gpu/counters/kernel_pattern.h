// A regular expression that chooses the kernels to count.
#pragma once

#include <regex.h>

#include <atomic>
#include <string>

namespace hipx::gpu::counters {

// Never freed. If it has refused kernels and matched none, hipx says so at exit.
class KernelPattern {
 public:
  // The same text gives the same object. Null, with the reason in hipx_error, if it is no POSIX extended one.
  static KernelPattern* of(const std::string& text);

  bool matches(const char* kernelName);

 private:
  static void warnOfIdleOnes();

  regex_t compiled_{};
  std::atomic<bool> hasMatched_{false};
  std::atomic<pid_t> refusedIn_{0};  // a forked child does not speak for its parent
};

}  // namespace hipx::gpu::counters
