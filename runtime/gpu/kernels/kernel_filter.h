// Chooses kernels, for onLaunch and for counters alike.
#pragma once

#include <hipx/abi/operations.h>

#include <functional>
#include <string>

namespace hipx::gpu {

class KernelFilter {
 public:
  // Gets an event in HIPX_PHASE_SELECT, and sets HIPX_REQUEST_KERNEL in it to choose its kernel.
  using Judge = std::function<void(hipx_launch_event&)>;

  // Unless `title` is empty, hipx says at exit if the filter has chosen no kernel.
  KernelFilter(const std::string& title, Judge judge);
  ~KernelFilter();
  KernelFilter(const KernelFilter&) = delete;
  KernelFilter& operator=(const KernelFilter&) = delete;

  // Asks the judge once for each loaded kernel. Threads that meet a new kernel together may each ask, as none
  // can wait for another's hook.
  bool selects(const hipx_signature& kernel) const;

 private:
  const Judge judge_;
};

}  // namespace hipx::gpu
