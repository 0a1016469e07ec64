// Instructions that move values between lanes or registers, outside the common shape of vector arithmetic.
#include "shader/isa/bits.h"
#include "shader/isa/table.h"

namespace vgpu {
namespace {

void refuseIndexing(const Wave& wave) {
  if (wave.mode & kModeIndexing) refuseInstruction("unknown use of register indexing");
}

u32 laneValue(const Wave& wave, const Operand& operand, u32 lane) {
  refuseIndexing(wave);
  return operand.kind == Operand::Kind::Vector ? wave.v[operand.index][lane] : wave.word(operand);
}

void readFirstLane(Wave& wave, const Instruction& instruction) {
  const u32 lane = std::max(lowestOne(wave.exec()), 0);
  wave.s[instruction.destination.index] = laneValue(wave, instruction.sources[0], lane);
}

void readChosenLane(Wave& wave, const Instruction& instruction) {
  const u32 lane = wave.word(instruction.sources[1]) & (wave.laneCount - 1);
  wave.s[instruction.destination.index] = laneValue(wave, instruction.sources[0], lane);
}

void writeChosenLane(Wave& wave, const Instruction& instruction) {
  const u32 lane = wave.word(instruction.sources[1]) & (wave.laneCount - 1);
  wave.v[instruction.destination.index][lane] = laneValue(wave, instruction.sources[0], lane);
}

void swapRegisters(Wave& wave, const Instruction& instruction) {
  refuseIndexing(wave);
  u32* a = wave.v[instruction.destination.index];
  u32* b = wave.v[instruction.sources[0].index];
  forEachLane(wave.exec(), [&](u32 lane) { std::swap(a[lane], b[lane]); });
}

void decodePairMove(Instruction& instruction, Assembly& assembly) {
  decodeWordOperands(instruction, assembly);
  const u32 high = assembly.takeList("op_sel").value_or(0);
  assembly.takeList("op_sel_hi");  // has no effect on this instruction
  for (u32 n = 0; n < 2; n++) {
    instruction.sources[n].count = 1;
    if (!(high >> n & 1)) continue;
    instruction.sources[n].index++;
    instruction.sources[n].constant >>= 32;
  }
}

void movePair(Wave& wave, const Instruction& instruction) {
  refuseIndexing(wave);
  u32 halves[2][kLanes];
  for (u32 n = 0; n < 2; n++) {
    const Operand& source = instruction.sources[n];
    if (source.kind == Operand::Kind::Vector)
      memcpy(halves[n], wave.v[source.index], sizeof halves[n]);
    else
      broadcast(halves[n], wave.word(source));
  }
  for (u32 n = 0; n < 2; n++) copyLanes(wave.v[instruction.destination.index + n], halves[n], wave.exec());
}

// Reading from an inactive lane gives 0.
template <class SourceLane>
void gather(Wave& wave, const Instruction& instruction, const Operand& data, SourceLane sourceLane) {
  u32 visible[kLanes] = {};
  copyLanes(visible, wave.v[data.index], wave.exec());
  u32 result[kLanes];
  for (u32 lane = 0; lane < wave.laneCount; lane++) result[lane] = visible[sourceLane(lane) % kLanes];
  copyLanes(wave.v[instruction.destination.index], result, wave.exec());
}

void decodePermute(Instruction& instruction, Assembly& assembly) {
  decodeWordOperands(instruction, assembly);
  assembly.takeFlag("offset");  // ds_swizzle spells it in several ways
  instruction.offsets[0] = static_cast<u16>(assembly.encoding());
}

// The parameter has the bits of a lane's number that the address supplies.
u32 addressedLane(const Wave& wave, const Instruction& instruction, u32 lane) {
  const u32 addressed = (wave.v[instruction.sources[0].index][lane] + instruction.offsets[0]) / 4;
  return (addressed & instruction.parameter) | (lane & ~instruction.parameter);
}

void permuteBackward(Wave& wave, const Instruction& instruction) {
  gather(wave, instruction, instruction.sources[1],
         [&](u32 lane) { return addressedLane(wave, instruction, lane); });
}

// Of several lanes that write to one, the highest wins.
void permuteForward(Wave& wave, const Instruction& instruction) {
  u32 result[kLanes] = {};
  const u32* data = wave.v[instruction.sources[1].index];
  forEachLane(wave.exec(), [&](u32 lane) { result[addressedLane(wave, instruction, lane)] = data[lane]; });
  copyLanes(wave.v[instruction.destination.index], result, wave.exec());
}

void swizzle(Wave& wave, const Instruction& instruction) {
  const u32 pattern = instruction.offsets[0];
  if (pattern >= 0xc000) refuseInstruction("unknown modifier: the rotating and FFT swizzles");
  gather(wave, instruction, instruction.sources[0], [=](u32 lane) {
    if (pattern & 0x8000) return (lane & ~3u) + (pattern >> 2 * (lane & 3) & 3);
    return (lane & 32) + ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
  });
}

}  // namespace

void addCrossLane(Table& table) {
  table.add("v_readfirstlane_b32", {Unit::VectorAlu, decodeWordOperands, readFirstLane});
  table.add("v_readlane_b32", {Unit::VectorAlu, decodeWordOperands, readChosenLane});
  table.add("v_writelane_b32", {Unit::VectorAlu, decodeWordOperands, writeChosenLane});
  table.add("v_swap_b32", {Unit::VectorAlu, decodeWordOperands, swapRegisters});
  table.add("v_pk_mov_b32", {Unit::VectorAlu, decodePairMove, movePair});
  // A GPU whose waves have 32 lanes permutes the halves of a wave of 64 separately.
  const u32 reach = target().waveSize - 1;
  table.add("ds_bpermute_b32", {Unit::Lds, decodePermute, permuteBackward, reach});
  table.add("ds_permute_b32", {Unit::Lds, decodePermute, permuteForward, reach});
  table.add("ds_swizzle_b32", {Unit::Lds, decodePermute, swizzle});
}

}  // namespace vgpu
