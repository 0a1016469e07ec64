// VOPD: two vector operations in one instruction, which both read their sources before either writes.
#include "shader/checks/rules.h"
#include "shader/isa/vector_alu.h"
#include "shader/rdna/rdna.h"

namespace vgpu::rdna {
namespace {

void executeInOrder(Wave& wave, const Instruction& instruction) {
  for (const Instruction& half : *instruction.halves) half.execute(wave, half);
}

// For a second half that reads what the first one writes.
void executeWithOldValue(Wave& wave, const Instruction& instruction) {
  const auto& [first, second] = *instruction.halves;
  u32* shared = wave.v[first.destination.index];
  u32 aside[kHalfOfLanes];
  memcpy(aside, shared, sizeof aside);
  first.execute(wave, first);
  std::swap_ranges(aside, aside + kHalfOfLanes, shared);
  second.execute(wave, second);
  memcpy(shared, aside, sizeof aside);
}

void decodeHalf(Instruction& half, Assembly& assembly) {
  half.definition = instructionTable().find(assembly.mnemonic());
  if (half.definition == nullptr) refuseInstruction("unknown instruction");
  half.execute = half.definition->execute;
  decodeVector(half, assembly);
  assembly.refuseLeftovers();
}

void decodeDual(Instruction& instruction, Assembly& assembly) {
  if (assembly.laneCount() == kLanes) refuseInstruction("dual issue needs waves of 32");
  instruction.halves = std::make_unique<std::array<Instruction, 2>>();
  auto& [first, second] = *instruction.halves;
  Assembly secondAssembly = assembly.secondHalf();
  decodeHalf(first, assembly);
  decodeHalf(second, secondAssembly);
  instructionTable().noteUsed(*second.definition);
  instruction.execute = reads(second, first.destination) ? executeWithOldValue : executeInOrder;

  // For the checks, which see one instruction with the registers of both.
  instruction.destination = first.destination;
  instruction.flagDestination = second.destination;
  std::copy_n(first.sources, first.sourceCount, instruction.sources);
  std::copy_n(second.sources, second.sourceCount, instruction.upperSources);
}

}  // namespace

void addDualIssue(Table& table) {
  const auto add = [&](std::string_view name, Definition definition) {
    definition.decode = decodeDual;
    table.add("v_dual_*", name, definition);
  };
  for (const char* name : {"fmac_f32", "fmaak_f32", "fmamk_f32", "mul_f32", "add_f32", "sub_f32",
                           "subrev_f32", "mul_dx9_zero_f32", "mov_b32", "max_f32", "min_f32",
                           "dot2acc_f32_f16", "add_nc_u32", "lshlrev_b32", "and_b32"}) {
    add(name, *table.find(std::string("v_") + name));
  }
  add("cndmask_b32", table.find("v_cndmask_b32")->with(kReadsVcc));
  add("dot2acc_f32_bf16", table.find("v_dot2_f32_bf16")->with(kAccumulates));
}

}  // namespace vgpu::rdna
