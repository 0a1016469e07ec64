// Scalar loads and stores, and the clocks.
#include "shader/isa/scalar_memory.h"

#include "shader/isa/addressing.h"
#include "shader/launch.h"

namespace vgpu {
namespace {

template <u32 Words>
void load(Wave& wave, const Instruction& instruction) {
  const u64 address = scalarAddress(wave, instruction);
  checkArgumentRead(wave, wave.doubleWord(instruction.sources[kBase]), address);
  if (instruction.coherent) wave.notePoll();
  MemoryView& memory = wave.context->memory;
  u32* registers = &wave.s[instruction.destination.index];
  if (const u8* host = memory.translate(address, 4 * Words, Access::Read))
    memcpy(registers, host, 4 * Words);
  else
    memory.read(address, registers, 4 * Words);
}

template <u32 Words>
void store(Wave& wave, const Instruction& instruction) {
  wave.context->memory.write(scalarAddress(wave, instruction), &wave.s[instruction.sources[kData].index],
                             4 * Words);
}

void decodeClock(Instruction& instruction, Assembly& assembly) {
  instruction.destination = assembly.takeOperand(Type::B64);
}

// The parameter is the number of counts in each tick of the GPU's clock.
void readClock(Wave& wave, const Instruction& instruction) {
  wave.notePoll();
  wave.setPair(instruction.destination.index,
               wave.context->launch.device.clock.ticks() * instruction.parameter);
}

void decodeAddress(Instruction& instruction, Assembly& assembly) {
  instruction.sources[kBase] = assembly.takeOperand(Type::B64);
  const Operand offset = assembly.takeOperand(Type::B32);
  instruction.offsets[0] = assembly.takeNumber("offset").value_or(0);
  if (offset.kind == Operand::Kind::Scalar)
    instruction.sources[kScalarOffset] = offset;
  else
    instruction.offsets[0] += static_cast<i32>(offset.constant);
  instruction.coherent = takeCacheFlags(assembly);
}

void decodeLoad(Instruction& instruction, Assembly& assembly) {
  instruction.destination = assembly.takeOperand(Type::B32);
  decodeAddress(instruction, assembly);
}

}  // namespace

void decodeScalarStore(Instruction& instruction, Assembly& assembly) {
  instruction.sources[kData] = assembly.takeOperand(Type::B32);
  decodeAddress(instruction, assembly);
}

u64 scalarAddress(const Wave& wave, const Instruction& instruction) {
  const u64 base = wave.doubleWord(instruction.sources[kBase]);
  return (base + wave.word(instruction.sources[kScalarOffset]) + instruction.offsets[0]) & ~u64{3};
}

void addScalarMemory(Table& table) {
  const std::pair<const char*, Execute> loads[] = {
      {"", load<1>}, {"x2", load<2>}, {"x4", load<4>}, {"x8", load<8>}, {"x16", load<16>}};
  for (const auto& [width, execute] : loads)
    table.add("s_load_dword*", width, {Unit::ScalarMemory, decodeLoad, execute});
  const std::pair<const char*, Execute> stores[] = {{"", store<1>}, {"x2", store<2>}, {"x4", store<4>}};
  for (const auto& [width, execute] : stores)
    table.add("s_store_dword*", width, {Unit::ScalarMemory, decodeScalarStore, execute});
  table.add("s_memrealtime", {Unit::ScalarMemory, decodeClock, readClock, 1});
  table.add("s_memtime", {Unit::ScalarMemory, decodeClock, readClock, kEngineCyclesPerTick});
}

}  // namespace vgpu
