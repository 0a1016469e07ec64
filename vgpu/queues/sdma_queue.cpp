#include "queues/sdma_queue.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>

#include "common/bit_field.h"
#include "driver/settings.h"

namespace vgpu {
namespace {

// The low half of a command's first word: operation, and above it the sub-operation.
enum class Operation : u32 {
  Nop = 0,
  CopyLinear = 1,
  CopyRectangle = 1 | 4 << 8,
  Fence = 5,
  Trap = 6,
  Poll = 8,
  Atomic = 10,
  Fill = 11,
  Timestamp = 13 | 2 << 8,
  FlushCaches = 17 | 1 << 8,  // RDNA only
};

using Command = std::array<u32, 13>;

u64 doubleWord(const Command& command, u32 at) { return joinWords(command[at], command[at + 1]); }

[[noreturn]] void refuse(u32 header) { refusePacket("unknown SDMA command " + hexadecimal(header)); }

void copyBytes(const PageTable& memory, u64 to, u64 from, u64 size) {
  for (u64 done = 0; done < size;) {
    PageTable::Span source = memory.span(from + done, size - done, Access::Read);
    PageTable::Span target = memory.span(to + done, source.size, Access::Write);
    memmove(target.host, source.host, target.size);
    done += target.size;
  }
}

void copyLinear(const PageTable& memory, const Command& command) {
  const u64 size = bitField(command[1], 0, 30) + 1;
  logLine("SDMA copy of %" PRIu64 " bytes", size);
  copyBytes(memory, doubleWord(command, 5), doubleWord(command, 3), size);
}

// One side of a rectangular copy, in bytes.
struct Surface {
  Surface(const Command& command, u32 at, u64 elementBytes)
      : rowPitch((bitField(command[at + 3], 13, 19) + 1) * elementBytes),
        slicePitch((bitField(command[at + 4], 0, 28) + 1) * elementBytes),
        corner(doubleWord(command, at) + bitField(command[at + 2], 0, 14) * elementBytes +
               bitField(command[at + 2], 16, 14) * rowPitch + bitField(command[at + 3], 0, 11) * slicePitch) {
  }

  u64 row(u32 y, u32 z) const { return corner + y * rowPitch + z * slicePitch; }

  u64 rowPitch, slicePitch, corner;
};

void copyRectangle(const PageTable& memory, const Command& command) {
  const u64 elementBytes = 1 << bitField(command[0], 29, 3);
  const Surface source(command, 1, elementBytes), target(command, 6, elementBytes);
  const u64 rowBytes = (bitField(command[11], 0, 14) + 1) * elementBytes;
  const u32 rows = bitField(command[11], 16, 14) + 1, slices = bitField(command[12], 0, 11) + 1;
  logLine("SDMA rectangle of %" PRIu64 " x %u x %u bytes", rowBytes, rows, slices);
  for (u32 z = 0; z < slices; z++) {
    for (u32 y = 0; y < rows; y++) copyBytes(memory, target.row(y, z), source.row(y, z), rowBytes);
  }
}

void fill(const PageTable& memory, const Command& command) {
  const u32 elementBytes = 1 << bitField(command[0], 30, 2);
  if (elementBytes > sizeof(u32)) refuse(command[0]);
  const u64 address = doubleWord(command, 1);
  const u64 size = (bitField(command[4], 0, 22) / elementBytes + 1) * elementBytes;
  logLine("SDMA fill of %" PRIu64 " bytes", size);
  for (u64 done = 0; done < size;) {
    PageTable::Span target = memory.span(address + done, size - done, Access::Write);
    for (u64 i = 0; i < target.size; i++, done++)
      target.host[i] = command[3] >> 8 * (done & (elementBytes - 1));
  }
}

bool pollSucceeds(const PageTable& memory, const Command& command) {
  const bool pollsMemory = bitField(command[0], 31, 1);
  if (!pollsMemory) return true;  // how ROCr flushes the host's writes, which need no flush here
  const u32 value =
      __atomic_load_n(&memory.at<const u32>(doubleWord(command, 1)), __ATOMIC_ACQUIRE) & command[4];
  const u32 reference = command[3];
  switch (bitField(command[0], 28, 3)) {
    case 0: return true;
    case 1: return value < reference;
    case 2: return value <= reference;
    case 3: return value == reference;
    case 4: return value != reference;
    case 5: return value >= reference;
    case 6: return value > reference;
  }
  refuse(command[0]);
}

void atomicAdd(const PageTable& memory, const Command& command) {
  constexpr u32 kAdd64 = 47;
  if (bitField(command[0], 25, 7) != kAdd64) refuse(command[0]);
  __atomic_fetch_add(&memory.at<u64>(doubleWord(command, 1)), doubleWord(command, 3), __ATOMIC_ACQ_REL);
}

}  // namespace

bool SdmaQueue::advance(std::vector<Job>& jobs) {
  bool advanced = false;
  while (!transferring_ && position_ < writePosition() && tryCommand(jobs)) advanced = true;
  return advanced;
}

bool SdmaQueue::tryCommand(std::vector<Job>& jobs) {
  const PageTable& memory = gpu_.memory;
  const u32 header = fetch(1)[0];
  switch (static_cast<Operation>(bitField(header, 0, 16))) {
    case Operation::Nop: consume(1 + bitField(header, 16, 14)); break;
    case Operation::CopyLinear: startTransfer(jobs, 7, copyLinear); break;
    case Operation::CopyRectangle: startTransfer(jobs, 13, copyRectangle); break;
    case Operation::Fill: startTransfer(jobs, 5, fill); break;
    case Operation::Fence: {
      const Command command = fetch(4);
      __atomic_store_n(&memory.at<u32>(doubleWord(command, 1)), command[3], __ATOMIC_RELEASE);
      consume(4);
      break;
    }
    case Operation::Trap:
      gpu_.events.raise(bitField(fetch(2)[1], 0, 28));
      consume(2);
      break;
    case Operation::Poll:
      if (!pollSucceeds(memory, fetch(6))) return false;
      consume(6);
      break;
    case Operation::Atomic:
      atomicAdd(memory, fetch(8));
      consume(8);
      break;
    case Operation::Timestamp:
      memory.at<u64>(doubleWord(fetch(3), 1)) = gpu_.clock.ticks();
      consume(3);
      break;
    case Operation::FlushCaches:
      if (!target().has(kRdna3Instructions)) refuse(header);
      consume(5);
      break;
    default: refuse(header);
  }
  return true;
}

SdmaQueue::Command SdmaQueue::fetch(u32 words) const {
  Command command{};
  const u64 offset = position_ % description_.ringBytes, size = words * sizeof(u32);
  const u64 beforeWrap = std::min(size, description_.ringBytes - offset);
  gpu_.memory.read(description_.ringAddress + offset, command.data(), beforeWrap);
  gpu_.memory.read(description_.ringAddress, command.data() + beforeWrap / sizeof(u32), size - beforeWrap);
  return command;
}

void SdmaQueue::consume(u32 words) {
  position_ += words * sizeof(u32);
  publishReadPosition(position_);
}

void SdmaQueue::startTransfer(std::vector<Job>& jobs, u32 words,
                              void (*transfer)(const PageTable&, const Command&)) {
  transferring_ = true;
  auto run = [this, transfer, command = fetch(words)] { transfer(gpu_.memory, command); };
  auto finish = [this, words] {
    transferring_ = false;
    consume(words);
  };
  jobs.push_back({this, run, finish});
}

// A real engine would hang. A fault at the command ends the program instead.
void SdmaQueue::interrupt(u32) {
  const u64 address = description_.ringAddress + position_ % description_.ringBytes;
  gpu_.events.raiseMemoryFault(gpu_.id, {address, Access::Read, true});
}

}  // namespace vgpu
