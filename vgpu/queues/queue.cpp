#include "queues/queue.h"

#include <cinttypes>

#include "driver/settings.h"

namespace vgpu {
namespace {

constexpr u64 kNotRung = ~u64{0};

const char* describe(const MemoryFault& fault) {
  switch (fault.access) {
    case Access::Read: return "read of unmapped";
    case Access::Write: return fault.mapped ? "write to read-only" : "write to unmapped";
    case Access::Execute: return fault.mapped ? "execution of non-executable" : "execution of unmapped";
  }
  return "access to";
}

}  // namespace

Queue::Queue(Gpu& gpu, const kfd::CreateQueue& description, u64* doorbell)
    : gpu_(gpu), description_(description), doorbell_(doorbell) {
  *doorbell_ = kNotRung;
}

u64 Queue::writePosition() {
  // Producers may ring out of order, so the value that they store says nothing.
  if (__atomic_load_n(doorbell_, __ATOMIC_RELAXED) != kNotRung) {
    __atomic_exchange_n(doorbell_, kNotRung, __ATOMIC_ACQ_REL);
    const u64& written = gpu_.memory.at<const u64>(description_.writePointerAddress);
    writePosition_ = __atomic_load_n(&written, __ATOMIC_ACQUIRE);
  }
  return writePosition_;
}

void Queue::publishReadPosition(u64 position) {
  __atomic_store_n(&gpu_.memory.at<u64>(description_.readPointerAddress), position, __ATOMIC_RELEASE);
}

void Queue::reportFault(const MemoryFault& fault) {
  report("%s memory at %#" PRIx64 "%s", describe(fault), fault.address, fault.origin.c_str());
  gpu_.events.raiseMemoryFault(gpu_.id, fault);
}

void Queue::reportError(const WaveError& error) {
  report("%s", error.message.c_str());
  try {
    interrupt(error.code);
  } catch (const MemoryFault& fault) {
    reportFault(fault);
  }
}

}  // namespace vgpu
