#include "gpu/queues/awaited_dispatch.h"

#include <algorithm>

#include "common/guarded_memory.h"
#include "gpu/queues/packets.h"

namespace hipx::gpu {

bool SeenDispatch::hasArgumentsOf(const AwaitedDispatch& awaited) {
  if (arguments_.size() < awaited.arguments.size()) {
    arguments_.resize(awaited.arguments.size());
    readGuarded(arguments_.data(), submission_.packet.dispatch.kernarg_address, arguments_.size());
  }
  const hipx_signature& signature = awaited.kernel->signature;
  return std::all_of(
      signature.parameters, signature.parameters + signature.parameter_count, [&](const auto& each) {
        return arguments_.compare(each.offset, each.size, awaited.arguments, each.offset, each.size) == 0;
      });
}

bool SeenDispatch::claims(AwaitedDispatch& awaited) {
  // Without direct dispatch, HIP submits from a thread of its own, and no call is known.
  const uint64_t callId = submission_.callId();
  if (callId != 0 && callId != awaited.callId) return false;
  if (!kernel_.isHipxOwn && kernel_.mangledName != awaited.kernel->kernel.mangledName) return false;
  return ((callId != 0 && awaited.isOnlyOneOfCall) || hasArgumentsOf(awaited)) &&
         awaited.identicalBefore-- == 0;
}

}  // namespace hipx::gpu
