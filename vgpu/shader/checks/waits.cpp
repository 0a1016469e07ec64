// A load's registers are not to be touched until an s_waitcnt has made sure that its data have arrived.

#include "common/bit_field.h"
#include "shader/checks/rules.h"

namespace vgpu {
namespace {

// Accesses of one kind end in the order in which they began, except for scalar ones.
enum class Path { None, VectorMemory, Lds, ScalarMemory };

// The most accesses that can be under way, which is also the value of a field that waits for nothing.
constexpr u32 kVectorMemoryLimit = 63;
u32 ldsAndScalarLimit() { return target().has(kRdna3Instructions) ? 63 : 15; }

Path pathOf(const Instruction& instruction) {
  // RDNA has a counter of its own for what returns nothing, and no register waits for that.
  if (target().has(kRdna3Instructions) && instruction.unit != Unit::Lds && !instruction.destination.present())
    return Path::None;
  if (accessesVectorMemory(instruction) || isNamed(instruction, "buffer_")) return Path::VectorMemory;
  if (instruction.unit == Unit::Lds) return Path::Lds;
  return instruction.unit == Unit::ScalarMemory ? Path::ScalarMemory : Path::None;
}

// Given that at most so many accesses are left on each of the two counters.
void forgetArrived(EarlierInstructions& loads, u32 vectorMemoryLeft, u32 ldsAndScalarLeft) {
  const auto arrived = [=](const Earlier& load) {
    const bool vector = pathOf(*load.instruction) == Path::VectorMemory;
    return load.distance >= (vector ? vectorMemoryLeft : ldsAndScalarLeft);
  };
  forget(loads, arrived);
}

void followRdnaWait(const Instruction& wait, EarlierInstructions& loads) {
  const u32 counts = wait.parameter;
  if (isNamed(wait, "s_waitcnt ")) forgetArrived(loads, bitField(counts, 10, 6), bitField(counts, 4, 6));
  if (isNamed(wait, "s_waitcnt_vmcnt")) forgetArrived(loads, counts, ldsAndScalarLimit());
  if (isNamed(wait, "s_waitcnt_lgkmcnt")) forgetArrived(loads, kVectorMemoryLimit, counts);
}

// rocBLAS's assembly counts on LDS answering sooner than memory.
void forgetReplacedLdsReads(const Instruction& memoryLoad, EarlierInstructions& loads) {
  const auto isReplaced = [&](const Earlier& load) {
    const Operand& result = load.instruction->destination;
    return pathOf(*load.instruction) == Path::Lds && writes(memoryLoad, result) && !reads(memoryLoad, result);
  };
  forget(loads, isReplaced);
}

void checkAgainst(const Instruction& load, const Instruction& instruction, Path path) {
  const bool isRead = reads(instruction, load.destination);
  if (!isRead && !writes(instruction, load.destination)) return;
  if (!isRead && path == pathOf(load) && path != Path::ScalarMemory) return;
  throw BrokenRule{instruction, "the result of `" + load.text + "` is " + (isRead ? "read" : "overwritten") +
                                    " before an s_waitcnt has waited for it"};
}

}  // namespace

void checkWaits(const Instruction& instruction, EarlierInstructions& loads) {
  if (isNamed(instruction, "s_waitcnt")) {
    if (target().has(kRdna3Instructions)) return followRdnaWait(instruction, loads);
    const u32 counts = instruction.parameter;
    return forgetArrived(loads, bitField(counts, 0, 4) | bitField(counts, 14, 2) << 4,
                         bitField(counts, 8, 4));
  }
  const Path path = pathOf(instruction);
  if (path == Path::VectorMemory) forgetReplacedLdsReads(instruction, loads);
  for (const Earlier& load : loads) checkAgainst(*load.instruction, instruction, path);
  // On RDNA, a flat access keeps its place among those of LDS, wherever it goes.
  if (target().has(kRdna3Instructions) && isNamed(instruction, "flat_")) {
    for (Earlier& load : loads) load.distance += pathOf(*load.instruction) == Path::Lds;
  }
  if (path == Path::None) return;
  for (Earlier& load : loads)
    load.distance += path != Path::ScalarMemory && pathOf(*load.instruction) == path;
  forgetArrived(loads, kVectorMemoryLimit, ldsAndScalarLimit());
  if (instruction.destination.present()) loads.push_back({&instruction, 0});
}

}  // namespace vgpu
