#include "shader/decode/code_cache.h"

#include <cstdio>
#include <utility>

#include "common/bit_field.h"
#include "shader/decode/disassembler.h"
#include "shader/isa/table.h"
#include "shader/shader_core.h"

namespace vgpu {
namespace {

u32 fetchWord(const GpuMemory& memory, u64 address) {
  const Mapping mapping = memory.find(address, Access::Execute);
  u32 word;
  memcpy(&word, mapping.host + (address - mapping.address), sizeof word);
  return word;
}

void executePrivileged(Wave& wave, const Instruction& instruction) {
  if (!wave.inTrapHandler) refuseInstruction("ttmp registers are used outside a trap handler");
  instruction.privileged(wave, instruction);
}

void resolve(Instruction& instruction, u64 encoding) {
  Assembly assembly(instruction.text, encoding, instruction.laneCount);
  const Definition* definition = instructionTable().find(assembly.mnemonic());
  if (definition == nullptr) refuseInstruction("unknown instruction");
  instruction.definition = definition;
  instruction.execute = definition->execute;
  instruction.unit = definition->unit;
  instruction.parameter = definition->parameter;
  definition->decode(instruction, assembly);
  assembly.refuseLeftovers();
  if (assembly.usesTrapTemporaries())
    instruction.privileged = std::exchange(instruction.execute, executePrivileged);
}

// Refusing only now lets the wave's runner name the instruction, as it does for any other refusal.
void executeRefused(Wave&, const Instruction& instruction) { refuseInstruction(instruction.refusal); }

}  // namespace

std::unique_ptr<Instruction> decodeWords(const u32* words, u32 laneCount) {
  Disassembly disassembly =
      disassemble(reinterpret_cast<const u8*>(words), kLongestInstructionWords * sizeof(u32));
  if (disassembly.size == 0) {
    char text[32];
    snprintf(text, sizeof text, ".long 0x%08x", words[0]);
    disassembly = {text, 4};
  }
  auto instruction = std::make_unique<Instruction>();
  instruction->text = std::move(disassembly.text);
  instruction->size = disassembly.size;
  instruction->laneCount = laneCount;
  try {
    resolve(*instruction, joinWords(words[0], words[1]));
  } catch (const WaveError& error) {
    instruction->execute = executeRefused;
    instruction->refusal = error.message;
  }
  return instruction;
}

std::unique_ptr<Instruction> CodeCache::decode(u64 address) const {
  if (address % 4 != 0) refuseInstruction("jump to an address that is not a multiple of 4");
  u32 words[kLongestInstructionWords] = {fetchWord(memory_, address)};
  std::optional<MemoryFault> laterWordFault;
  try {
    for (u32 n = 1; n < kLongestInstructionWords; n++) words[n] = fetchWord(memory_, address + 4 * n);
  } catch (const MemoryFault& fault) {
    laterWordFault = fault;
  }
  auto instruction = decodeWords(words, laneCount_);
  if (laterWordFault && address + instruction->size > laterWordFault->address) throw *laterWordFault;
  instruction->address = address;
  if (instruction->refusal.empty()) instructionTable().noteUsed(*instruction->definition);
  return instruction;
}

const Instruction* CodeCache::at(u64 address) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Instruction>& instruction = instructions_[address];
  if (!instruction) instruction = decode(address);
  return instruction.get();
}

bool CodeCache::holdsAnyOf(u64 address, u64 size) {
  const std::lock_guard lock(mutex_);
  const auto first = instructions_.lower_bound(address);
  return first != instructions_.end() && first->first - address < size;
}

const Instruction* CodeCache::link(std::atomic<const Instruction*>& from, u64 address) {
  const Instruction* instruction = at(address);
  from.store(instruction, std::memory_order_release);
  return instruction;
}

}  // namespace vgpu
