// RDNA3's own waits, hints, messages and modes.
#include "shader/launch.h"
#include "shader/rdna/rdna.h"

namespace vgpu::rdna {
namespace {

constexpr u32 kRealTimeMessage = 131;

// However many words it is spelled in, as in "instid0(VALU_DEP_1) | instskip(NEXT)".
void decodeImmediate(Instruction& instruction, Assembly& assembly) {
  while (assembly.hasOperand()) assembly.takeImmediate();
  instruction.parameter = static_cast<u16>(assembly.encoding());
}

void decodeRequest(Instruction& instruction, Assembly& assembly) {
  instruction.destination = assembly.takeOperand(Type::B32);
  instruction.parameter = static_cast<u8>(assembly.takeImmediate());
}

void answerRequest(Wave& wave, const Instruction& instruction) {
  if (instruction.parameter != kRealTimeMessage) refuseInstruction("unknown message");
  wave.notePoll();
  wave.setScalars(instruction.destination, wave.context->launch.device.clock.ticks());
}

template <u32 Field>
void setMode(Wave& wave, const Instruction& instruction) {
  wave.mode = (wave.mode & ~Field) | (instruction.parameter << __builtin_ctz(Field) & Field);
}

// Only a debugger could let the wave go on.
void halt(Wave&, const Instruction& instruction) {
  if (instruction.parameter & 1) throw WaveError{WaveError::kTrap, "the wave halted itself"};
}

}  // namespace

void addControl(Table& table) {
  for (const char* name :
       {"s_clause", "s_delay_alu", "s_set_inst_prefetch_distance", "s_version", "s_waitcnt_depctr",
        "s_waitcnt_expcnt", "s_waitcnt_lgkmcnt", "s_waitcnt_vmcnt", "s_waitcnt_vscnt"}) {
    table.add(name, {Unit::Control, decodeImmediate, executeNothing});
  }
  for (const char* name : {"buffer_gl0_inv", "buffer_gl1_inv", "s_gl1_inv"}) {
    table.add(name, {Unit::Control, decodeNothing, executeFence});
  }
  table.add("s_round_mode", {Unit::Control, decodeImmediate, setMode<kModeRounding>});
  table.add("s_denorm_mode", {Unit::Control, decodeImmediate, setMode<kModeDenormals>});
  table.add("s_sethalt", {Unit::Control, decodeImmediate, halt});
  // The answer arrives as a scalar load's data do.
  for (const char* width : {"32", "64"}) {
    table.add("s_sendmsg_rtn_b*", width, {Unit::ScalarMemory, decodeRequest, answerRequest});
  }
}

}  // namespace vgpu::rdna
