#include "queues/aql_queue.h"

#include <hsa/amd_hsa_signal.h>

#include <algorithm>
#include <cinttypes>

#include "driver/settings.h"
#include "shader/kernel_name.h"

namespace vgpu {
namespace {

constexpr u32 kMaxOverlappingKernels = 4;

void logDispatch(const GpuMemory& memory, const hsa_kernel_dispatch_packet_t& packet) {
  logLine("dispatch of %u x %u x %u threads, in blocks of %u x %u x %u: %s", packet.grid_size_x,
          packet.grid_size_y, packet.grid_size_z, packet.workgroup_size_x, packet.workgroup_size_y,
          packet.workgroup_size_z, findKernelSymbol(memory, packet.kernel_object).c_str());
}

// AMD's barrier that waits until `signal & mask` compares true with `value`.
struct BarrierValuePacket {
  static constexpr u8 kFormat = 2;

  u16 header;
  u8 format;
  hsa_signal_t signal;
  i64 value, mask;
  u32 condition;

  bool holdsFor(i64 signalValue) const {
    switch (condition) {
      case HSA_SIGNAL_CONDITION_EQ: return (signalValue & mask) == value;
      case HSA_SIGNAL_CONDITION_NE: return (signalValue & mask) != value;
      case HSA_SIGNAL_CONDITION_LT: return (signalValue & mask) < value;
      case HSA_SIGNAL_CONDITION_GTE: return (signalValue & mask) >= value;
    }
    refusePacket("a barrier packet has the condition " + std::to_string(condition));
  }
};

// The event is read first: once the value changes, a waiter is free to destroy the signal.
template <class Change>
void changeSignal(Gpu& gpu, hsa_signal_t handle, Change change) {
  auto& signal = gpu.memory.at<amd_signal_t>(handle.handle);
  const bool hasEvent = signal.event_mailbox_ptr != 0;
  const u32 eventId = signal.event_id;
  change(&signal.value);
  if (hasEvent) gpu.events.raise(eventId);
}

kfd::QueueError queueError(u32 errorCode) {
  switch (errorCode) {
    case WaveError::kTrap: return kfd::QueueError::Trap;
    case WaveError::kIllegalInstruction: return kfd::QueueError::IllegalInstruction;
    case WaveError::kMemoryViolation: return kfd::QueueError::ApertureViolation;
    default: return kfd::QueueError::BadPacket;
  }
}

}  // namespace

union AqlQueue::Packet {
  u16 header;
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier;  // the same layout as barrier-OR
  BarrierValuePacket barrierValue;
  pm4::AqlPacket pm4;

  u8 type() const { return __atomic_load_n(&header, __ATOMIC_ACQUIRE) & 0xff; }
  bool hasBarrierBit() const { return header >> HSA_PACKET_HEADER_BARRIER & 1; }
  u8 vendorFormat() const { return barrierValue.format; }
  hsa_signal_t completionSignal() const { return dispatch.completion_signal; }
};

AqlQueue::AqlQueue(Gpu& gpu, const kfd::CreateQueue& description, u64* doorbell, bool errorsGoToSaveArea)
    : Queue(gpu, description, doorbell),
      queueAddress_(description.readPointerAddress - offsetof(amd_queue_t, read_dispatch_id)),
      errorsGoToSaveArea_(errorsGoToSaveArea),
      pm4_(gpu) {}

u64 AqlQueue::packetAddress(u64 index) const {
  return description_.ringAddress + index * sizeof(Packet) % description_.ringBytes;
}

bool AqlQueue::advance(std::vector<Job>& jobs) {
  noticeNewPackets();
  const u64 first = nextIndex();
  while (nextIndex() < noticedIndex_ && tryStart(nextIndex(), jobs)) {
  }
  return nextIndex() != first;
}

void AqlQueue::noticeNewPackets() {
  // Producers reserve slots beyond a full ring, and fill them when there is room.
  const u64 end = std::min(writePosition(), readIndex_ + description_.ringBytes / sizeof(Packet));
  for (; noticedIndex_ < end; noticedIndex_++) {
    const auto& packet = gpu_.memory.at<const Packet>(packetAddress(noticedIndex_));
    const u8 type = packet.type();
    if (type == HSA_PACKET_TYPE_INVALID) return;
    if (type == HSA_PACKET_TYPE_VENDOR_SPECIFIC && packet.vendorFormat() == pm4::AqlPacket::kFormat) {
      pm4_.submit(packet.pm4);
    }
  }
}

bool AqlQueue::tryStart(u64 index, std::vector<Job>& jobs) {
  const auto& packet = gpu_.memory.at<const Packet>(packetAddress(index));
  if (packet.hasBarrierBit() && runningKernels_ > 0) return false;

  const u64 startTicks = gpu_.clock.ticks();
  switch (packet.type()) {
    case HSA_PACKET_TYPE_KERNEL_DISPATCH:
      if (runningKernels_ == kMaxOverlappingKernels) return false;
      jobs.push_back(kernelJob(packet, index));
      started_.push_back(false);
      return true;
    case HSA_PACKET_TYPE_BARRIER_AND:
    case HSA_PACKET_TYPE_BARRIER_OR:
      if (!dependenciesMet(packet)) return false;
      break;
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
      if (!tryVendorPacket(packet)) return false;
      break;
    default: refusePacket("unknown packet type " + std::to_string(packet.type()));
  }
  started_.push_back(false);
  complete(index, startTicks);
  return true;
}

bool AqlQueue::tryVendorPacket(const Packet& packet) {
  switch (packet.vendorFormat()) {
    case pm4::AqlPacket::kFormat: return pm4_.tryRunOldest(packet.hasBarrierBit(), runningKernels_ == 0);
    case BarrierValuePacket::kFormat: {
      const BarrierValuePacket& barrier = packet.barrierValue;
      return !barrier.signal.handle || barrier.holdsFor(signalValue(barrier.signal));
    }
  }
  refusePacket("unknown vendor packet format " + std::to_string(packet.vendorFormat()));
}

bool AqlQueue::dependenciesMet(const Packet& packet) const {
  u32 given = 0, met = 0;
  for (hsa_signal_t signal : packet.barrier.dep_signal) {
    if (!signal.handle) continue;
    given++;
    met += signalValue(signal) == 0;
  }
  return met == given || (packet.type() == HSA_PACKET_TYPE_BARRIER_OR && met > 0);
}

Job AqlQueue::kernelJob(const Packet& packet, u64 index) {
  pm4_.checkDispatch(packet.hasBarrierBit());
  struct Kernel {
    Dispatch dispatch{};
    u64 startTicks = 0;
    CountsByEngine counts;
  };
  auto kernel = std::make_shared<Kernel>();
  Dispatch& dispatch = kernel->dispatch;
  dispatch.packet = packet.dispatch;
  dispatch.packetAddress = packetAddress(index);
  dispatch.queueAddress = queueAddress_;
  dispatch.index = index;
  dispatch.cooperative = cooperative_;
  dispatch.checked = settings().checks;
  dispatch.trapHandler = gpu_.trap.current();
  dispatch.cancelled = &stopped_;
  if (settings().log) logDispatch(gpu_.memory, dispatch.packet);

  runningKernels_++;
  gpu_.counters.kernelStarted();
  auto run = [this, kernel] {
    kernel->startTicks = gpu_.clock.ticks();
    kernel->counts = gpu_.shader.run(kernel->dispatch);
    u64 instructions = 0;
    for (const ExecutionCounts& engine : kernel->counts) instructions += engine.instructions;
    logLine("kernel ended after %" PRIu64 " wave instructions", instructions);
  };
  auto finish = [this, kernel, counted = pm4_.countingEnabled()] {
    runningKernels_--;
    gpu_.counters.kernelEnded(counted ? kernel->counts : CountsByEngine{});
    complete(kernel->dispatch.index, kernel->startTicks);
  };
  return {this, run, finish};
}

void AqlQueue::abandonJobs() {
  for (; runningKernels_ > 0; runningKernels_--) gpu_.counters.kernelEnded({});
}

void AqlQueue::complete(u64 index, u64 startTicks) {
  const hsa_signal_t signal = gpu_.memory.at<const Packet>(packetAddress(index)).completionSignal();
  const u32 properties = gpu_.memory.at<const amd_queue_t>(queueAddress_).queue_properties;
  if (signal.handle && properties & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING) {
    auto& timed = gpu_.memory.at<amd_signal_t>(signal.handle);
    timed.start_ts = startTicks;
    timed.end_ts = gpu_.clock.ticks();
  }

  // Slots are given back in order, and not before the end: a kernel reads its own packet.
  started_[index - readIndex_] = true;
  for (; !started_.empty() && started_.front(); started_.pop_front()) {
    u16& header = gpu_.memory.at<Packet>(packetAddress(readIndex_++)).header;
    __atomic_store_n(&header, HSA_PACKET_TYPE_INVALID, __ATOMIC_RELEASE);
  }
  publishReadPosition(readIndex_);

  if (!signal.handle) return;
  changeSignal(gpu_, signal, [](volatile i64* value) { __atomic_fetch_sub(value, 1, __ATOMIC_ACQ_REL); });
}

i64 AqlQueue::signalValue(hsa_signal_t signal) const {
  return __atomic_load_n(&gpu_.memory.at<const amd_signal_t>(signal.handle).value, __ATOMIC_ACQUIRE);
}

void AqlQueue::interrupt(u32 errorCode) {
  if (errorsGoToSaveArea_) {
    const auto& header = gpu_.memory.at<const kfd::SaveAreaHeader>(description_.saveAreaAddress);
    const u64 bit = u64{1} << (static_cast<u32>(queueError(errorCode)) - 1);
    __atomic_fetch_or(&gpu_.memory.at<u64>(header.errorsAddress), bit, __ATOMIC_RELEASE);
    return gpu_.events.raise(header.errorEventId);
  }
  changeSignal(gpu_, gpu_.memory.at<const amd_queue_t>(queueAddress_).queue_inactive_signal,
               [&](volatile i64* value) { __atomic_store_n(value, errorCode, __ATOMIC_RELEASE); });
}

}  // namespace vgpu
