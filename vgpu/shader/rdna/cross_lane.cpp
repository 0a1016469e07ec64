// Permutations of lanes, and moves between registers that M0 chooses.
#include "common/bit_field.h"
#include "shader/launch.h"
#include "shader/rdna/rdna.h"

namespace vgpu::rdna {
namespace {

constexpr u32 kRow = 16;

// Bits of a permutation's parameter. The first two are those of op_sel.
constexpr u32 kReadsInactiveLanes = 1;
constexpr u32 kZeroIfInactive = 2;
constexpr u32 kFromOtherRow = kRow;

// Bits of a relative move's parameter.
constexpr u32 kRelativeSource = 1;
constexpr u32 kRelativeDestination = 2;

void decodeRowPermutation(Instruction& instruction, Assembly& assembly) {
  decodeWordOperands(instruction, assembly);
  instruction.sources[3] = instruction.destination;  // which some lanes keep
  instruction.parameter |= assembly.takeList("op_sel").value_or(0) & (kReadsInactiveLanes | kZeroIfInactive);
}

// Two scalars hold four bits for each lane of a row.
void permuteRows(Wave& wave, const Instruction& instruction) {
  const u64 choices = joinWords(wave.word(instruction.sources[1]), wave.word(instruction.sources[2]));
  const u64 readable = instruction.parameter & kReadsInactiveLanes ? kAllLanes : wave.exec();
  const u32* values = wave.v[instruction.sources[0].index];
  u32 result[kLanes] = {};
  u64 written = wave.exec();
  for (u32 lane = 0; lane < wave.laneCount; lane++) {
    const u32 row = (lane & -kRow) ^ (instruction.parameter & kFromOtherRow);
    const u32 from = row + (choices >> 4 * (lane % kRow) & (kRow - 1));
    if (hasLane(readable, from)) {
      result[lane] = values[from];
    } else if (!(instruction.parameter & kZeroIfInactive)) {
      written &= ~(u64{1} << lane);
    }
  }
  copyLanes(wave.v[instruction.destination.index], result, written);
}

void swapHalves(Wave& wave, const Instruction& instruction) {
  if (wave.laneCount != kLanes) return;
  u32 result[kLanes];
  for (u32 lane = 0; lane < kLanes; lane++)
    result[lane] = wave.v[instruction.sources[0].index][lane ^ kHalfOfLanes];
  copyLanes(wave.v[instruction.destination.index], result, wave.exec());
}

Operand moved(const Wave& wave, Operand operand, bool relative) {
  if (!relative) return operand;
  const u32 end = operand.kind == Operand::Kind::Vector ? wave.context->launch.registers.vector : kVcc;
  if (u64{wave.s[kM0]} + operand.index + operand.count > end)
    refuseInstruction("register index out of range");
  operand.index += wave.s[kM0];
  return operand;
}

void moveRelative(Wave& wave, const Instruction& instruction) {
  const Operand from = moved(wave, instruction.sources[0], instruction.parameter & kRelativeSource);
  const Operand to = moved(wave, instruction.destination, instruction.parameter & kRelativeDestination);
  if (to.kind != Operand::Kind::Vector) return wave.setScalars(to, wave.doubleWord(from));
  u32 values[kLanes];
  if (from.kind != Operand::Kind::Vector) broadcast(values, wave.word(from));
  copyLanes(wave.v[to.index], from.kind == Operand::Kind::Vector ? wave.v[from.index] : values, wave.exec());
}

template <Type Width>
void decodeMove(Instruction& instruction, Assembly& assembly) {
  instruction.destination = assembly.takeOperand(Width);
  instruction.sources[0] = assembly.takeOperand(Width);
}

}  // namespace

void addCrossLane(Table& table) {
  table.add("v_permlane16_b32", {Unit::VectorAlu, decodeRowPermutation, permuteRows});
  table.add("v_permlanex16_b32", {Unit::VectorAlu, decodeRowPermutation, permuteRows, kFromOtherRow});
  table.add("v_permlane64_b32", {Unit::VectorAlu, decodeWordOperands, swapHalves});
  table.add("v_movrelsd_b32",
            {Unit::VectorAlu, decodeMove<Type::B32>, moveRelative, kRelativeSource | kRelativeDestination});
  for (const auto& [side, relative] : {std::pair{"s", kRelativeSource}, {"d", kRelativeDestination}}) {
    table.add("v_movrel*_b32", side, {Unit::VectorAlu, decodeMove<Type::B32>, moveRelative, relative});
    table.add("s_movrel*_b32", side, {Unit::ScalarAlu, decodeMove<Type::B32>, moveRelative, relative});
    table.add("s_movrel*_b64", side, {Unit::ScalarAlu, decodeMove<Type::B64>, moveRelative, relative});
  }
}

}  // namespace vgpu::rdna
