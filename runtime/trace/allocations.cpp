#include "trace/allocations.h"

#include "gpu/calls/operations.h"
#include "gpu/devices/devices.h"
#include "hooks/call/captures.h"
#include "hooks/registry.h"

namespace hipx::trace {
namespace {

using SharedRecorder = std::shared_ptr<Recorder>;

struct Pending {
  uint64_t start;
  gpu::Allocation freed;  // afterwards nobody knows its size
};

Pending& pendingOf(hipx_call* call, const hipx_site* site) {
  return *static_cast<Pending*>(hipx_call_state(call, site->user, sizeof(Pending)));
}

Recorder& recorderOf(const hipx_site* site) { return **static_cast<SharedRecorder*>(site->user); }

int32_t agentOf(const gpu::Allocation& allocation) {
  gpu::learnHipOrdinals();
  const gpu::Device* device =
      allocation.isOnHost() ? gpu::firstCpu() : gpu::deviceWithOrdinal(allocation.device);
  return device != nullptr ? static_cast<int32_t>(device->node) : -1;
}

int enterCall(hipx_call* call, const hipx_site* site) {
  const detail::Preserved preserved(*call->thread);
  const gpu::Operands operands(hooks::functionOf(*site), call);
  const bool isFree = operands.traits().meaning == gpu::Meaning::Free;
  const gpu::Allocation freed = isFree ? gpu::describeFree(operands) : gpu::Allocation{};
  pendingOf(call, site) = {recorderOf(site).log().clock.now(), freed};
  return 0;
}

int leaveCall(hipx_call* call, const hipx_site* site) {
  const detail::Preserved preserved(*call->thread);
  const hooks::Function& function = hooks::functionOf(*site);
  if (!hasSucceeded(function, *call) || recorderOf(site).isPaused()) return 0;
  Log& log = recorderOf(site).log();
  const uint64_t end = log.clock.now();
  const Pending pending = pendingOf(call, site);
  const gpu::Operands operands(function, call);
  const bool isFree = operands.traits().meaning == gpu::Meaning::Free;
  const gpu::Allocation allocation = isFree ? pending.freed : gpu::describeAllocation(operands);
  if (allocation.address == 0) return 0;

  const auto kind = static_cast<uint16_t>(isFree ? AllocationKind::Free : AllocationKind::Alloc);
  const RecordHeader header{sizeof(AllocationRecord), RecordKind::Allocation, kind};
  const EventHead head{header, call->thread->tid, 0, 0, hipx_call_id(call), pending.start, end};
  const AllocationRecord record{head,
                                allocation.address,
                                allocation.size,
                                allocation.device,
                                agentOf(allocation),
                                static_cast<uint32_t>(allocation.kind),
                                0};
  if (char* room = log.reserve(sizeof record)) {
    std::memcpy(room, &record, sizeof record);
    log.commit(room, sizeof record);
  }
  return 0;
}

}  // namespace

hipx_handle recordAllocations(const std::shared_ptr<Recorder>& recorder) {
  gpu::trackAllocations();
  std::vector<size_t> functions = gpu::functionsThat(gpu::Meaning::Alloc);
  for (const size_t index : gpu::functionsThat(gpu::Meaning::Free)) functions.push_back(index);
  const auto destroy = [](void* user) { delete static_cast<SharedRecorder*>(user); };
  return hooks::addHook(functions, {hooks::guarded<enterCall>, hooks::guarded<leaveCall>,
                                    new SharedRecorder(recorder), destroy, hooks::Stage::Record});
}

}  // namespace hipx::trace
