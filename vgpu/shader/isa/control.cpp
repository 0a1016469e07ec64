// Branches, calls, barriers, traps, messages and the wave's own state.
#include "shader/isa/addressing.h"
#include "shader/isa/bits.h"
#include "shader/launch.h"
#include "shader/trap.h"

namespace vgpu {
namespace {

constexpr u32 kInterruptMessage = 1;
constexpr u32 kFreeRegistersMessage = 3;  // on RDNA3, before a wave ends

void decodeImmediate(Instruction& instruction, Assembly& assembly) {
  instruction.parameter = assembly.takeImmediate();
}

// The immediate counts words from the next instruction.
void decodeBranch(Instruction& instruction, Assembly& assembly) {
  instruction.offsets[0] = static_cast<i16>(assembly.takeImmediate()) * 4;
}

void decodeLink(Instruction& instruction, Assembly& assembly) {
  instruction.destination = assembly.takeOperand(Type::B64);
}

void decodeTarget(Instruction& instruction, Assembly& assembly) {
  instruction.sources[0] = assembly.takeOperand(Type::B64);
}

void decodeWord(Instruction& instruction, Assembly& assembly) {
  instruction.sources[0] = assembly.takeOperand(Type::B32);
}

template <Decode First, Decode Second>
void decodeBoth(Instruction& instruction, Assembly& assembly) {
  First(instruction, assembly);
  Second(instruction, assembly);
}

void branch(Wave& wave, const Instruction& instruction) {
  wave.jump(instruction.end() + instruction.offsets[0]);
}

// The parameter says whether the branch is taken when the value is non-zero, or when it is zero.
void branchOnScc(Wave& wave, const Instruction& instruction) {
  if (wave.scc == instruction.parameter) branch(wave, instruction);
}

// VCC is noted as a source, since a scalar load may write it.
void decodeBranchOnVcc(Instruction& instruction, Assembly& assembly) {
  decodeBranch(instruction, assembly);
  instruction.sources[0] = scalarRegisters(kVcc, assembly.laneCount() / 32);
}

template <u64 (Wave::*Mask)() const>
void branchOnMask(Wave& wave, const Instruction& instruction) {
  if (((wave.*Mask)() != 0) == instruction.parameter) branch(wave, instruction);
}

void link(Wave& wave, const Instruction& instruction) {
  wave.setPair(instruction.destination.index, instruction.end());
}

void jump(Wave& wave, const Instruction& instruction) { wave.jump(wave.doubleWord(instruction.sources[0])); }

template <Execute Jump>
void call(Wave& wave, const Instruction& instruction) {
  Jump(wave, instruction);
  link(wave, instruction);
}

void addJumps(Table& table) {
  table.add("s_branch", {Unit::Control, decodeBranch, branch});
  table.add("s_cbranch_scc0", {Unit::Control, decodeBranch, branchOnScc, false});
  table.add("s_cbranch_scc1", {Unit::Control, decodeBranch, branchOnScc, true});
  table.add("s_cbranch_vccz", {Unit::Control, decodeBranchOnVcc, branchOnMask<&Wave::vcc>, false});
  table.add("s_cbranch_vccnz", {Unit::Control, decodeBranchOnVcc, branchOnMask<&Wave::vcc>, true});
  table.add("s_cbranch_execz", {Unit::Control, decodeBranch, branchOnMask<&Wave::exec>, false});
  table.add("s_cbranch_execnz", {Unit::Control, decodeBranch, branchOnMask<&Wave::exec>, true});
  table.add("s_getpc_b64", {Unit::ScalarAlu, decodeLink, link});
  table.add("s_setpc_b64", {Unit::ScalarAlu, decodeTarget, jump});
  table.add("s_swappc_b64", {Unit::ScalarAlu, decodeBoth<decodeLink, decodeTarget>, call<jump>});
  table.add("s_call_b64", {Unit::ScalarAlu, decodeBoth<decodeLink, decodeBranch>, call<branch>});
}

template <WaveState State>
void enter(Wave& wave, const Instruction&) {
  wave.state = State;
}

void sleep(Wave& wave, const Instruction&) {
  wave.context->activity.slept = true;
  wave.state = WaveState::Yielding;
}

void sendMessage(Wave& wave, const Instruction& instruction) {
  if (instruction.parameter == kFreeRegistersMessage && target().has(kRdna3Instructions)) return;
  if (instruction.parameter != kInterruptMessage) refuseInstruction("unknown message");
  wave.context->launch.device.raiseEvent(wave.s[kM0] & 0xffffff);
}

void trap(Wave& wave, const Instruction& instruction) {
  takeTrap(wave, instruction.address, instruction.parameter & 0xff);
}

void leaveHandler(Wave& wave, const Instruction& instruction) {
  returnFromTrap(wave, wave.doubleWord(instruction.sources[0]));
}

void decodeScope(Instruction&, Assembly& assembly) { takeCacheFlags(assembly); }

void addScheduling(Table& table) {
  table.add("s_endpgm", {Unit::Control, decodeImmediate, enter<WaveState::Ended>});
  table.add("s_barrier", {Unit::Control, decodeNothing, enter<WaveState::AtBarrier>});
  table.add("s_sleep", {Unit::Control, decodeImmediate, sleep});
  table.add("s_sendmsg", {Unit::Control, decodeImmediate, sendMessage});
  table.add("s_trap", {Unit::Control, decodeImmediate, trap});
  table.add("s_rfe_b64", {Unit::ScalarAlu, decodeTarget, leaveHandler});
  // Every access is complete when its instruction is, and there are no data caches.
  for (const char* name : {"s_nop", "s_waitcnt", "s_setprio", "s_wakeup"}) {
    table.add(name, {Unit::Control, decodeImmediate, executeNothing});
  }
  const Definition cacheControl{Unit::Control, decodeScope, executeFence};
  table.add("buffer_wbl2", cacheControl);
  if (target().has(kCdna3Instructions)) {
    table.add("buffer_inv", cacheControl);
  } else {
    for (const char* name : {"buffer_invl2", "buffer_wbinvl1", "buffer_wbinvl1_vol"})
      table.add(name, cacheControl);
  }
  for (const char* name : {"s_dcache_wb", "s_dcache_wb_vol", "s_dcache_inv", "s_dcache_inv_vol"}) {
    table.add(name, {Unit::ScalarMemory, decodeNothing, executeFence});
  }
}

// The immediate of s_getreg and s_setreg.
struct RegisterField {
  explicit RegisterField(u32 immediate)
      : id(immediate & 63), at(immediate >> 6 & 31), mask(extractBits(~0u, 0, (immediate >> 11) + 1) << at) {}

  u32 id;
  u32 at;
  u32 mask;
};

void getRegister(Wave& wave, const Instruction& instruction) {
  const RegisterField field(instruction.parameter);
  wave.s[instruction.destination.index] = (readHardwareRegister(wave, field.id) & field.mask) >> field.at;
}

void setRegister(Wave& wave, const Instruction& instruction) {
  const RegisterField field(instruction.parameter);
  const u32 kept = readHardwareRegister(wave, field.id) & ~field.mask;
  writeHardwareRegister(wave, field.id, kept | (wave.word(instruction.sources[0]) << field.at & field.mask));
}

// M0 holds the index in its low byte, and in bits 12 to 15 the operands that it applies to.
void setIndex(Wave& wave, const Instruction& instruction) {
  wave.s[kM0] = (wave.s[kM0] & ~0xffu) | (wave.word(instruction.sources[0]) & 0xff);
}

void setIndexedOperands(Wave& wave, const Instruction& instruction) {
  wave.s[kM0] = (wave.s[kM0] & ~0xf000u) | (instruction.parameter & 0xf) << 12;
}

void decodeStartIndexing(Instruction& instruction, Assembly& assembly) {
  decodeWord(instruction, assembly);
  instruction.parameter = assembly.takeImmediate() >> 8;
}

void startIndexing(Wave& wave, const Instruction& instruction) {
  setIndex(wave, instruction);
  setIndexedOperands(wave, instruction);
  wave.mode |= kModeIndexing;
}

void stopIndexing(Wave& wave, const Instruction&) { wave.mode &= ~kModeIndexing; }

void addWaveState(Table& table) {
  table.add("s_getreg_b32", {Unit::ScalarAlu, decodeBoth<decodeLink, decodeImmediate>, getRegister});
  for (const char* name : {"s_setreg_b32", "s_setreg_imm32_b32"}) {
    table.add(name, {Unit::ScalarAlu, decodeBoth<decodeImmediate, decodeWord>, setRegister});
  }
  table.add("s_set_gpr_idx_on", {Unit::ScalarAlu, decodeStartIndexing, startIndexing});
  table.add("s_set_gpr_idx_idx", {Unit::ScalarAlu, decodeWord, setIndex});
  table.add("s_set_gpr_idx_mode", {Unit::Control, decodeImmediate, setIndexedOperands});
  table.add("s_set_gpr_idx_off", {Unit::Control, decodeNothing, stopIndexing});
}

void decodeGlobalSync(Instruction& instruction, Assembly& assembly) {
  decodeWord(instruction, assembly);
  instruction.offsets[0] = assembly.takeNumber("offset").value_or(0);
  assembly.takeFlag("gds");
}

// The first active lane supplies the count.
template <bool Wait>
void globalSync(Wave& wave, const Instruction& instruction) {
  const u32 count = wave.v[instruction.sources[0].index][std::max(lowestOne(wave.exec()), 0)];
  const u32 barrier = ((wave.s[kM0] >> 16) + instruction.offsets[0]) % GlobalBarriers::kCount;
  GlobalBarriers& barriers = wave.context->launch.device.globalBarriers;
  if (!Wait) return barriers.initialise(barrier, count);
  wave.globalBarrier = barrier;
  wave.globalBarrierRound = barriers.arrive(barrier, count);
  wave.context->activity.wrote = true;
  wave.state = WaveState::AtGlobalBarrier;
}

}  // namespace

void addControl(Table& table) {
  addJumps(table);
  addScheduling(table);
  addWaveState(table);
  table.add("ds_gws_init", {Unit::Control, decodeGlobalSync, globalSync<false>});
  table.add("ds_gws_barrier", {Unit::Control, decodeGlobalSync, globalSync<true>});
}

}  // namespace vgpu
