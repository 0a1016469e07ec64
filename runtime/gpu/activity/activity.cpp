// Device activity: the stage that makes a record of each dispatch, and the ABI.
#include <cstdlib>

#include "common/guarded.h"
#include "common/guarded_memory.h"
#include "common/text.h"
#include "gpu/activity/copies.h"
#include "gpu/activity/counting.h"
#include "gpu/activity/delivery.h"
#include "gpu/activity/faults.h"
#include "gpu/activity/gate.h"
#include "gpu/activity/transfers.h"
#include "gpu/devices/lifecycle.h"
#include "gpu/kernels/kernels.h"
#include "gpu/queues/dispatch_timing.h"
#include "hooks/handles.h"
#include "hooks/process_end.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

std::atomic<int> listenerCount{0};

// In a graph, only the name of HIP's kernel tells a copy or a fill.
hipx_activity_kind kindOf(const Kernel* kernel) {
  if (!isHipsOwn(kernel)) return HIPX_ACTIVITY_KERNEL;
  const std::string_view verb = std::string_view(kernel->name).substr(kHipKernelPrefix.size(), 4);
  if (verb == "copy") return HIPX_ACTIVITY_COPY;
  return verb == "fill" ? HIPX_ACTIVITY_FILL : HIPX_ACTIVITY_KERNEL;
}

// HIP's kernels that wait for a value in memory, or write one. Counted, they would run alone and never end.
bool synchronizes(const Kernel* kernel) {
  if (!isHipsOwn(kernel)) return false;
  const std::string_view verb = std::string_view(kernel->name).substr(kHipKernelPrefix.size());
  return startsWith(verb, "streamOps") || verb == "batchMemOp" || verb == "scheduler";
}

void noteAllocatedRegisters(const Kernel& kernel, std::string_view architecture, ActivityRecord& record) {
  const auto is = [&](std::string_view prefix) { return startsWith(architecture, prefix); };
  const bool hasOneFile = is("gfx90a") || is("gfx94") || is("gfx95");  // for VGPRs and AGPRs
  const uint32_t vectors = (kernel.vgprBlocks + 1) * (hasOneFile || kernel.waveSize == 32 ? 8 : 4);
  record.allocated_vgprs = hasOneFile ? std::min(vectors, (kernel.accumulatorOffset + 1) * 4) : vectors;
  record.allocated_agprs = is("gfx908") ? vectors : vectors - record.allocated_vgprs;
  record.allocated_sgprs = is("gfx1") ? 128 : (kernel.sgprBlocks / 2 + 1) * 16;
}

void describe(const hsa_kernel_dispatch_packet_t& packet, const Kernel* kernel, ActivityRecord& record) {
  static std::atomic<uint64_t> lastDispatchId{0};
  record.name = record.mangled_name = "(unknown kernel)";
  if (kernel != nullptr) {
    record.name = kernel->name.c_str();
    record.mangled_name = kernel->mangledName.c_str();
  }
  if (record.kind != HIPX_ACTIVITY_KERNEL) {
    record.direction = HIPX_ACTIVITY_DEVICE_TO_DEVICE;
    record.flags |= HIPX_ACTIVITY_SIZE_UNKNOWN;
    return;
  }
  record.dispatch_id = ++lastDispatchId;
  std::tie(record.grid[0], record.grid[1], record.grid[2]) =
      std::tie(packet.grid_size_x, packet.grid_size_y, packet.grid_size_z);
  std::tie(record.block[0], record.block[1], record.block[2]) =
      std::tie(packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z);
  record.lds = packet.group_segment_size;
  record.scratch = packet.private_segment_size;
  if (kernel == nullptr) return;
  record.kernel_id = kernel->id;
  record.static_lds = kernel->ldsSize;
  record.vgprs = kernel->vgprCount - kernel->agprCount;
  record.agprs = kernel->agprCount;
  record.sgprs = kernel->sgprCount;
}

// HIP may keep the kernargs in the GPU's memory, which the host reads slowly. So the launch's own pointers
// are better, and HIP has just read through them. Kernargs that HIP did not write may be anywhere.
void copyArguments(const Submission& submission, const Kernel& kernel, ActivityRecord& record) {
  constexpr size_t kMostBytes = 64 << 10;
  const Submitter& submitter = *submission.reservation.submitter;
  const void* kernargs = submission.packet.dispatch.kernarg_address;
  const Signature& signature = signatureOf(kernel);
  record.signature = &signature;
  const size_t size = signature.arguments_size;
  if (!kernel.hasMetadata || size > std::min<size_t>(kernel.kernargSize, kMostBytes)) return;
  if (size > sizeof record.fewArguments) record.manyArguments = std::make_unique<char[]>(size);
  char* bytes = record.argumentBytes();
  record.arguments = bytes;
  const bool isAsLaunched = !submission.isReplaced && !submission.isInstrumented && !isHipsOwn(&kernel);
  if (void* const* values = isAsLaunched ? parametersOfOpenLaunch(submitter) : nullptr) {
    for (uint32_t i = 0; i < signature.parameter_count; i++) {
      const hipx_parameter& each = signature.parameters[i];
      const auto copy = [&](size_t length) { std::memcpy(bytes + each.offset, values[i], length); };
      each.size == 8 ? copy(8) : each.size == 4 ? copy(4) : copy(each.size);  // these two need no call
    }
  } else if (submitter.callId != 0 && kernargs != nullptr && !submission.isReplaced) {
    std::memcpy(bytes, kernargs, size);
  } else if (!readGuarded(bytes, kernargs, size)) {
    record.arguments = nullptr;
  }
}

std::shared_ptr<ActivityRecord> recordFor(Submission& submission, const Kernel* kernel) {
  Reservation& reservation = submission.reservation;
  if (reservation.submitter == nullptr) reservation.submitter = unknownSubmitter();
  if (reservation.submitter->transfer != nullptr) return reservation.submitter->transfer;
  auto record =
      ActivityRecord::open(kindOf(kernel), *reservation.submitter, std::move(reservation.outstanding));
  for (const auto& [device, stream] : reservation.submitter->streamsByDevice) {
    if (device == submission.queue.device->hipOrdinal) record->setStream(stream);
  }
  describe(submission.packet.asPlainDispatch(), kernel, *record);
  if (kernel == nullptr || record->kind != HIPX_ACTIVITY_KERNEL) return record;
  noteAllocatedRegisters(*kernel, submission.queue.device->architecture, *record);
  copyArguments(submission, *kernel, *record);
  return record;
}

void followDispatch(Submission& submission) {
  if (!submission.isDispatch()) return;
  const Kernel* kernel = kernelAt(submission.packet.dispatch.kernel_object);
  const auto count = [&](const std::shared_ptr<ActivityRecord>& record) {
    synchronizes(kernel) ? counters::Gate::passExempt(submission) : counters::count(submission, record);
  };
  watchForFaults();
  const Submitter* submitter = submission.reservation.submitter.get();
  const bool isUnwanted =
      submitter != nullptr && submitter->isPaused && listenerCount == 1 && submitter->transfer == nullptr;
  if (submission.isHidden() || isUnwanted) return count(nullptr);
  auto record = recordFor(submission, kernel);
  record->gpu = submission.queue.device;
  record->queue_id = submission.queue.id;
  record->addPiece();
  if (record->kind == HIPX_ACTIVITY_KERNEL) {
    record->device = submission.queue.device->hipOrdinal;
    record->agent = static_cast<int32_t>(submission.queue.device->node);
    submissionListeners.notify(static_cast<hipx_activity*>(record.get()));
  }
  submission.whenEnded.reserve(2);  // the counters' action, and this record's
  record->kind == HIPX_ACTIVITY_KERNEL ? count(record) : count(nullptr);
  const auto endPiece = [ended = record.get()](const DeviceTimes& times) { ended->endPiece(times); };
  submission.whenEnded.push_back({endPiece, std::move(record)});
}

int enterSubmittingHsaCall(hipx_call* call, const hipx_site* site) {
  const detail::Preserved preserved(*call->thread);
  awaitRoomOutsideHipCalls(isHiddenCall(site));
  return 0;
}

void install() {
  hooks::track<enterSubmittingHsaCall, nullptr>(
      hooks::findFunctions("hsa_queue_add_write_index_*, hsa_queue_cas_write_index_*, "
                           "hsa_queue_store_write_index_*, hsa_amd_memory_async_copy*"));
  timeEngineCopies();
  observeSubmitters(followTransfer);
  onHsaPhase(HsaPhase::BeforeShutdown, flushBeforeEnd);
  // Once while the tools' own objects are alive, and again for what destructors have launched.
  std::atexit(flushBeforeEnd);
  hooks::atVeryEnd(flushBeforeEnd);
}

void countListeners(int change) {
  static Guarded<int> listeners;
  const auto count = listeners.lock();
  setPacketHandler(PacketStage::Activity, (*count += change) == 0 ? nullptr : followDispatch);
  listenerCount = *count;
}

}  // namespace

void hurryTiming() { timingWatcher().hurry(); }

}  // namespace hipx::gpu

using namespace hipx::gpu;

hipx_handle hipx_on_activity(const hipx_listener* listener) {
  if (!hipx::hooks::isWhole(listener)) return 0;
  [[maybe_unused]] static const bool isInstalled = (install(), true);
  const hipx_handle tracking = trackSubmitters();
  const hipx_handle listening = addActivityListener(*listener);
  countListeners(1);
  return hipx::hooks::issueHandle([tracking, listening] {
    hipx_remove(listening);
    countListeners(-1);
    hipx_remove(tracking);
  });
}
