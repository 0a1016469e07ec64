// The one table of instructions, by mnemonic. Each file of this folder adds a family to it.
#pragma once

#include <map>
#include <string>

#include "shader/decode/assembly.h"
#include "shader/wave.h"
#include "targets/target.h"

namespace vgpu {

// Takes the operands and modifiers from the text.
using Decode = void (*)(Instruction&, Assembly&);

// The operands of an arithmetic instruction.
struct Signature {
  Type result = Type::None;
  bool hasFlag = false;  // SCC, a carry or the outcome of a comparison
  u8 sourceCount = 0;
  Type sources[kMaxSources] = {};
};

enum Trait : u32 {
  kAccumulates = 1 << 0,       // the destination is also the last source
  kReadsVcc = 1 << 1,          // as its last source, which the text does not show
  kWritesExec = 1 << 2,        // as well as its flag destination
  kFlushesDenormals = 1 << 3,  // single precision only, whatever the mode
  kKeepsOtherHalf = 1 << 4,    // a 16-bit result leaves the rest of its register alone
  kPacked = 1 << 5,            // done once for each half of the operands
  kMixed = 1 << 6,             // op_sel_hi says which sources are halves
  kWritesHighHalf = 1 << 7,
  kWritesOnlyExec = 1 << 8,  // which is its flag destination, though the text does not show it
  kFloatBits = 1 << 9,       // integer sources hold floats, and constants are spelled so
};

// The part of the hardware that multiplies: MI300 has one of its own for single precision.
enum class MatrixUnit : u8 { None, Narrow, Single, Double };

struct Definition {
  Unit unit;
  Decode decode;
  Execute execute;
  u32 parameter = 0;  // tells apart the instructions that share `execute`
  Signature signature = {};
  u32 traits = 0;
  LaneLoop loop = nullptr;
  LaneLoop saturatingLoop = nullptr;  // for an integer instruction with `clamp`
  MatrixUnit matrixUnit = MatrixUnit::None;
  u8 matrixPasses = 0;
  mutable bool used = false;

  Definition with(u32 moreTraits) const {
    Definition changed = *this;
    changed.traits |= moreTraits;
    return changed;
  }
  Definition withParameter(u32 value) const {
    Definition changed = *this;
    changed.parameter = value;
    return changed;
  }
};

class Table {
 public:
  // A '*' in the name stands for `first`, and a second one for `second`.
  void add(std::string_view name, const Definition& definition);
  void add(std::string_view name, std::string_view first, const Definition& definition);
  void add(std::string_view name, std::string_view first, std::string_view second,
           const Definition& definition);

  // An empty name removes the instruction.
  void rename(std::string (*newName)(std::string_view));

  const Definition* find(std::string_view mnemonic) const;

  void noteUsed(const Definition& definition) const {
    __atomic_store_n(&definition.used, true, __ATOMIC_RELAXED);
  }
  // A line for each mnemonic, followed by "used" if a wave has come to it, or else by "unused".
  std::string usage() const;

 private:
  std::map<std::string, Definition, std::less<>> definitions_;
};

const Table& instructionTable();

void addAtomics(Table& table);
void addControl(Table& table);
void addCrossLane(Table& table);
void addDivision(Table& table);
void addLoadsAndStores(Table& table);
void addMatrices(Table& table);
void addScalarAlu(Table& table);
void addScalarMemory(Table& table);
void addVectorCompares(Table& table);
void addVectorConversions(Table& table);
void addVectorFloats(Table& table);
void addVectorIntegers(Table& table);

inline void decodeNothing(Instruction&, Assembly&) {}
inline void executeNothing(Wave&, const Instruction&) {}
inline void executeFence(Wave&, const Instruction&) { std::atomic_thread_fence(std::memory_order_seq_cst); }

// A destination, and as many sources as the text has, all of 32 bits.
inline void decodeWordOperands(Instruction& instruction, Assembly& assembly) {
  instruction.destination = assembly.takeOperand(Type::B32);
  while (assembly.hasOperand() && instruction.sourceCount < kMaxSources) {
    instruction.sources[instruction.sourceCount++] = assembly.takeOperand(Type::B32);
  }
}

}  // namespace vgpu
