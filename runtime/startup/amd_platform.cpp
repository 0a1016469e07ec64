// Starts the parts that rest on HSA.
#include <cstdlib>

#include "attach/dispatch_tables.h"
#include "bridge/connection.h"
#include "gpu/activity/batch_copies.h"
#include "gpu/activity/faults.h"
#include "gpu/code/device_use.h"
#include "gpu/code/loads.h"
#include "gpu/devices/lifecycle.h"
#include "gpu/kernels/kernels.h"
#include "gpu/queues/older_queues.h"
#include "gpu/queues/queues.h"
#include "gpu/queues/timing_signal.h"
#include "startup/attachment.h"
#include "startup/platform.h"
#include "startup/version_check.h"

namespace hipx {
namespace {

// HSA's table cannot be read when it is attached, which is before its constructors.
void reportHsaTable() {
  const attach::Attachment& hsa = attach::attachmentOf(attach::Library::Hsa);
  if (!hsa.object || hsa.route == attach::Route::Refused) return;
  const bool isFound =
      attach::findTableSlot(hsa.object, release::slots::hsa_amd_queue_intercept_create) != nullptr;
  bridge::reportRuntime(attach::Library::Hsa, hsa.route, isFound ? "queues" : "no queues", hsa.object.path());
}

// Before HSA starts no other tool has its table yet, and after a shutdown the table has been reset.
void takeHsaSlots(bool mayChangeEnvironment) {
  const bool interceptsQueues = gpu::takeQueueSlots();
  gpu::takeTimeQuerySlots();
  const bool isNewerRuntime = gpu::takeBatchCopySlot();
  // The rocprofiler-sdk of such a runtime otherwise keeps a write index of its own, which it hands over when
  // a doorbell rings. It does not recognise the doorbell of an intercepted queue, so the program would hang.
  if (interceptsQueues && isNewerRuntime && mayChangeEnvironment)
    setenv("ROCPROFILER_QUEUE_INTERPOSITION", "0", 1);
}

}  // namespace

bool startup::isPlatformConstructed() {
  const attach::LoadedObject& hsa = attach::attachmentOf(attach::Library::Hsa).object;
  return !hsa || attach::findTableSlot(hsa, release::slots::hsa_amd_queue_intercept_create) != nullptr;
}

void startup::joinRunningPlatform(const std::function<void()>& startTools) {
  const std::vector<gpu::EarlierWork> earlier = gpu::findEarlierWork();
  // These are otherwise learnt in a call of HIP, and hipx may see none. A queue shows that HIP has started.
  if (!earlier.empty() && attach::attachmentOf(attach::Library::Hip).route == attach::Route::LateExports)
    gpu::learnHipOrdinals();
  startTools();
  gpu::reportIfUnfinished(earlier);
}

void startup::startPlatform() {
  gpu::watchHsaLifecycle();
  takeHsaSlots(!hasHadHost());  // a running program's threads may be reading its environment
  gpu::onHsaPhase(gpu::HsaPhase::BeforeStart, [] { takeHsaSlots(true); });
  gpu::interceptQueues();
  gpu::answerTimeQueries();
  gpu::trackKernels();
  reportHsaTable();
  learnHipVersion();
  gpu::followLoads();
  gpu::followDeviceUse();
  gpu::followFaults();
}

}  // namespace hipx

// For HSA_TOOLS_LIB. Being loaded has attached hipx. Tools must not start yet, since hsa_init holds its lock.
HIPX_API bool OnLoad(void*, uint64_t, uint64_t, const char* const*) {
  hipx::takeHsaSlots(true);
  return true;
}
