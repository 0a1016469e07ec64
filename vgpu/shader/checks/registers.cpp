// A register beyond those that a wave was given reads as another, and a write to it is lost.
#include "shader/checks/rules.h"

namespace vgpu {
namespace {

void checkOperand(const Instruction& instruction, const Operand& operand, const RegisterCounts& counts) {
  const auto require = [&](char file, const char* kind, u32 end, u32 count) {
    if (end <= count) return;
    throw BrokenRule{instruction, file + std::to_string(end - 1) + " is beyond the " + std::to_string(count) +
                                      " " + kind + " registers of the kernel's descriptor"};
  };
  const u32 end = operand.index + operand.count;
  if (operand.kind == Operand::Kind::Scalar && operand.index < kFlatScratch)
    require('s', "scalar", end, counts.scalar);
  if (operand.kind != Operand::Kind::Vector) return;
  if (operand.index < kFirstAccumulator) return require('v', "vector", end, counts.vector);
  require('a', "accumulation", end - kFirstAccumulator, counts.accumulator);
}

}  // namespace

void checkRegisters(const Instruction& instruction, const RegisterCounts& counts) {
  checkOperand(instruction, instruction.destination, counts);
  checkOperand(instruction, instruction.flagDestination, counts);
  for (const Operand& source : instruction.sources) checkOperand(instruction, source, counts);
  for (const Operand& source : instruction.upperSources) checkOperand(instruction, source, counts);
}

}  // namespace vgpu
