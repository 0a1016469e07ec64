// Leaves the Submitter of whoever reserves a place in a queue under that place's index.
#include <hipx/generated/api.hpp>

#include "gpu/counters/selection.h"
#include "gpu/queues/older_queues.h"
#include "gpu/queues/submitter.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using Reserve = api::hsa_queue_add_write_index_screlease;  // all its forms have this layout

// Every function that changes a write index has the queue first.
int enterChangeOfIndex(hipx_call* call, const hipx_site*) {
  if (!areSubmittersTracked()) return 0;
  const detail::Preserved preserved(*call->thread);
  watchIfOlder(hooks::argumentsOf<Reserve>(call).queue, 0);
  return 0;
}

Queue*& heldQueueOf(hipx_call* call) {
  static char key;
  return *static_cast<Queue**>(hipx_call_state(call, &key, sizeof(void*)));
}

int addHold(hipx_call* call, const hipx_site*) {
  if (!areSubmittersTracked()) return 0;
  const detail::Preserved preserved(*call->thread);
  auto& args = hooks::argumentsOf<Reserve>(call);
  Queue*& held = heldQueueOf(call);
  held = watchIfOlder(args.queue, args.value);
  if (held != nullptr) args.value++;
  return 0;
}

// The program gets the places behind it.
int hideHold(hipx_call* call, const hipx_site*) {
  const detail::Preserved preserved(*call->thread);
  Queue* held = heldQueueOf(call);
  if (held == nullptr) return 0;
  hooks::argumentsOf<Reserve>(call).value--;
  placeHold(*held, call->result[0]++);
  return 0;
}

int leaveChangeOfIndex(hipx_call* call, const hipx_site* site) {
  if (!areSubmittersTracked()) return 0;
  const detail::Preserved preserved(*call->thread);
  const hsa_queue_t* queue = hooks::argumentsOf<Reserve>(call).queue;
  if (findQueue(queue) != nullptr || (queue->features & HSA_QUEUE_FEATURE_KERNEL_DISPATCH) == 0) return 0;
  currentSubmitter(isHiddenCall(site))->hasUnseenWork = true;
  noteForeignQueue();
  return 0;
}

int leaveReservation(hipx_call* call, const hipx_site* site) {
  if (!areSubmittersTracked()) return 0;
  const detail::Preserved preserved(*call->thread);
  const auto& args = hooks::argumentsOf<Reserve>(call);
  Queue* queue = findQueue(args.queue);
  if (queue == nullptr) return leaveChangeOfIndex(call, site);
  if (args.value > args.queue->size) return 0;
  const auto submitter = currentSubmitter(isHiddenCall(site));
  for (uint64_t i = 0; i < args.value; i++) {
    queue->reserve({hooks::resultOf<uint64_t>(*call) + i, submitter,
                    submitter->isHidden ? OutstandingWork() : OutstandingWork::begin()});
  }
  return 0;
}

}  // namespace

void followPacketWriters() {
  const auto reservers = hooks::findFunctions("hsa_queue_add_write_index_*");
  const auto otherWriters =
      hooks::findFunctions("hsa_queue_cas_write_index_*, hsa_queue_store_write_index_*");
  hooks::track<nullptr, leaveReservation>(reservers);
  hooks::track<nullptr, leaveChangeOfIndex>(otherWriters);
  if (attach::isSeenFromStart(attach::Library::Hsa)) return;
  // These come last, and so lie next to the runtime.
  hooks::track<addHold, hideHold>(reservers);
  hooks::track<enterChangeOfIndex, nullptr>(otherWriters);
}

counters::CounterSet* countersForLaunch() { return counters::setForLaunch(); }

}  // namespace hipx::gpu
