#include "gpu/kernels/kernel_filter.h"

#include <map>

#include "common/guarded.h"
#include "common/messages.h"
#include "hooks/process_end.h"

namespace hipx::gpu {
namespace {

// By filter, then by the kernel's id.
Guarded<std::map<const KernelFilter*, std::map<uint32_t, bool>>> verdicts;

// The titles of the filters that have chosen no kernel. The child of a fork leaves them to its parent.
Guarded<std::map<const KernelFilter*, std::string>> idleFilters{InChild::Fresh};

void warnOfIdleFilters() {
  const auto idle = idleFilters.lock();
  for (const auto& [filter, title] : *idle) warn("%s matched no kernel that was launched", title.c_str());
}

}  // namespace

KernelFilter::KernelFilter(const std::string& title, Judge judge) : judge_(std::move(judge)) {
  if (title.empty()) return;
  [[maybe_unused]] static const bool warnsAtExit = (hooks::atVeryEnd(warnOfIdleFilters), true);
  idleFilters.lock()->emplace(this, title);
}

KernelFilter::~KernelFilter() {
  idleFilters.lock()->erase(this);
  verdicts.lock()->erase(this);
}

bool KernelFilter::selects(const hipx_signature& kernel) const {
  {
    const auto all = verdicts.lock();
    const auto& own = (*all)[this];
    if (const auto known = own.find(kernel.kernel_id); known != own.end()) return known->second;
  }
  hipx_launch_event event{};
  event.operation.size = sizeof event;
  event.kernel = &kernel;
  judge_(event);
  const bool isSelected = (event.operation.requests & HIPX_REQUEST_KERNEL) != 0;
  if (isSelected) idleFilters.lock()->erase(this);
  return (*verdicts.lock())[this][kernel.kernel_id] = isSelected;
}

}  // namespace hipx::gpu
