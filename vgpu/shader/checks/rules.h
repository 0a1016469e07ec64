// What hardware demands of the order of instructions, and leaves to the compiler. Code that breaks these
// rules gives right results in an interpreter, and wrong ones on a GPU.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "shader/isa/table.h"

namespace vgpu {

struct BrokenRule {
  const Instruction& instruction;
  std::string reason;
};

// An earlier instruction that still matters, and how far back it is.
struct Earlier {
  const Instruction* instruction;
  u32 distance;

  bool operator<(const Earlier& other) const {
    return std::tie(instruction, distance) < std::tie(other.instruction, other.distance);
  }
};
using EarlierInstructions = std::vector<Earlier>;

template <class Test>
void forget(EarlierInstructions& list, Test test) {
  list.erase(std::remove_if(list.begin(), list.end(), test), list.end());
}

// What a kernel's descriptor gives each wave.
struct RegisterCounts {
  u32 scalar;
  u32 vector;
  u32 accumulator;

  bool operator<(const RegisterCounts& other) const {
    return std::tie(scalar, vector, accumulator) < std::tie(other.scalar, other.vector, other.accumulator);
  }
};

// All that the rules need to know of what came before an instruction.
struct History {
  RegisterCounts registers{};
  EarlierInstructions loads;
  EarlierInstructions recent;

  bool operator<(const History& other) const {
    return std::tie(registers, loads, recent) < std::tie(other.registers, other.loads, other.recent);
  }
};

// Applies the three rules below. Each throws BrokenRule, or else brings its part of the history up to date.
void follow(const Instruction& instruction, History& history);

void checkRegisters(const Instruction& instruction, const RegisterCounts& counts);
// The distance of a load counts the later accesses that cannot overtake it.
void checkWaits(const Instruction& instruction, EarlierInstructions& loads);
// The distance counts wait states: one for each instruction in between, and more for s_nop.
void checkWaitStates(const Instruction& instruction, EarlierInstructions& recent);

// For an instruction that has been followed, and has then jumped.
void followJump(const Instruction& jump, History& history);

namespace rdna {
// In place of checkWaitStates.
void checkHazards(const Instruction& instruction, EarlierInstructions& recent);
}  // namespace rdna

constexpr Operand kExecRegisters = scalarRegisters(kExec, 2);

// On RDNA3, the two halves of a register count as two registers.
inline bool areOtherHalves(const Operand& a, const Operand& b) {
  const auto isHalf = [](const Operand& operand) { return isHalfWord(operand.type) || operand.width == 16; };
  return a.shift != b.shift && isHalf(a) && isHalf(b) && target().has(kRdna3Instructions);
}

inline bool overlap(const Operand& a, const Operand& b) {
  return a.kind == b.kind && a.isRegister() && a.index < b.index + b.count && b.index < a.index + a.count &&
         !areOtherHalves(a, b);
}

inline bool reads(const Instruction& instruction, const Operand& registers) {
  bool found = false;
  for (const Operand& source : instruction.sources) found |= overlap(source, registers);
  for (const Operand& source : instruction.upperSources) found |= overlap(source, registers);
  return found;
}

inline bool writes(const Instruction& instruction, const Operand& registers) {
  return overlap(instruction.destination, registers) || overlap(instruction.flagDestination, registers) ||
         (instruction.definition->traits & kWritesExec && overlap(kExecRegisters, registers));
}

inline bool isNamed(const Instruction& instruction, std::string_view prefix) {
  return std::string_view(instruction.text).substr(0, prefix.size()) == prefix;
}

inline bool isNamedAny(const Instruction& instruction, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](auto prefix) { return isNamed(instruction, prefix); });
}

inline bool isTranscendental(const Instruction& instruction) {
  return isNamedAny(instruction, {"v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_"});
}

inline bool isVectorAlu(const Instruction& instruction) { return instruction.unit == Unit::VectorAlu; }

inline bool accessesVectorMemory(const Instruction& instruction) {
  return instruction.unit >= Unit::FlatRead;
}

}  // namespace vgpu
