// An instruction as it is executed: decoded once, with its operands and modifiers resolved.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>

#include "shader/lanes.h"

namespace vgpu {

struct Wave;
struct Instruction;
struct Definition;

// Places in the scalar file, numbered as in the hardware.
constexpr u32 kFlatScratch = 102;
constexpr u32 kVcc = 106;
constexpr u32 kTrapTemporaries = 108;
constexpr u32 kM0 = 124;
constexpr u32 kExec = 126;
constexpr u32 kDiscarded = 128;  // what is written to `null`
constexpr u32 kScalarRegisters = kDiscarded + 16;

// The accumulation registers follow the ordinary ones in the vector file.
constexpr u32 kFirstAccumulator = 256;
constexpr u32 kVectorRegisters = 512;

// How an instruction reads an operand. A Mask has a bit for each lane.
enum class Type : u8 { None, Mask, B16, B32, B64, I64, F16, F32, F64 };

constexpr bool isWide(Type type) { return type == Type::B64 || type == Type::I64 || type == Type::F64; }
constexpr bool isFloat(Type type) { return type >= Type::F16; }
constexpr bool isHalfWord(Type type) { return type == Type::B16 || type == Type::F16; }

struct Operand {
  enum class Kind : u8 { Off, Scalar, Vector, Constant };

  u64 constant = 0;
  u16 index = 0;
  Kind kind = Kind::Off;
  Type type = Type::None;
  u8 shift = 0;  // with `width`, the byte or half that SDWA or op_sel picks
  u8 width = 32;
  bool signExtend = false;
  bool preserve = false;  // of a destination: the bits outside the selection stay
  bool negate = false;
  bool absolute = false;
  u8 count = 1;  // of registers

  bool present() const { return kind != Kind::Off; }
  bool isRegister() const { return kind == Kind::Scalar || kind == Kind::Vector; }
};

constexpr Operand scalarRegisters(u16 first, u8 count, Type type = Type::None) {
  Operand operand{0, first, Operand::Kind::Scalar, type};
  operand.count = count;
  return operand;
}

// The classes that instructions are counted in.
enum class Unit : u8 {
  Control,
  ScalarAlu,
  ScalarMemory,
  VectorAlu,
  Lds,
  FlatRead,
  FlatWrite,
  BufferRead,
  BufferWrite,
};
using CountsByUnit = std::array<u64, static_cast<size_t>(Unit::BufferWrite) + 1>;

// DPP: the lane from which each lane takes its first source.
struct LaneShuffle {
  std::array<u8, kLanes> from;
  u64 inRange;
  u64 enabled;
  bool zeroIfInvalid;
  bool readsInactiveLanes;
};

// The modifiers of a matrix instruction, with which lanes take their inputs from other lanes.
struct MatrixRouting {
  u8 groupLog2 = 0;    // cbsz: this many blocks share one A
  u8 source = 0;       // abid: the block of the group that supplies it
  u8 lanePattern = 0;  // blgp, for B
};

constexpr u32 kMaxSources = 4;

// What the loop of a vector operation works on. Flags are all ones or zero in each lane.
struct LaneArguments {
  const u32* sources[kMaxSources];
  u32* result;
  u32* flags;
  u32 parameter;
  LaneCount laneCount;
};

using LaneLoop = void (*)(const LaneArguments&);
using Execute = void (*)(Wave&, const Instruction&);

struct Instruction {
  Execute execute = nullptr;
  mutable std::atomic<const Instruction*> next{nullptr};
  LaneLoop loop = nullptr;
  u32 parameter = 0;
  Unit unit = Unit::Control;
  u8 sourceCount = 0;
  bool clamp = false;
  bool coherent = false;   // glc, sc0 or sc1
  bool hasIndex = false;   // idxen: a buffer's address operand starts with an index
  bool hasOffset = false;  // offen: it ends with an offset
  MatrixRouting routing;
  f32 outputScale = 1;
  Operand destination;
  Operand flagDestination;
  Operand sources[kMaxSources];
  i32 offsets[2] = {};
  mutable std::atomic<const Instruction*> lastTarget{nullptr};
  u64 address = 0;
  u32 size = 0;
  u32 laneCount = kLanes;  // of the waves that it was decoded for
  const Definition* definition = nullptr;

  Operand upperSources[3];  // of a packed operation
  std::unique_ptr<LaneShuffle> shuffle;
  std::unique_ptr<std::array<Instruction, 2>> halves;  // of a dual-issue instruction
  Execute privileged = nullptr;  // what `execute` does once it has found the wave in a trap handler
  std::string text;
  std::string refusal;  // why it could not be decoded

  u64 end() const { return address + size; }
};

// Both stop the kernel. Whoever runs the wave adds the instruction and the kernel to the reason.
[[noreturn]] void refuseInstruction(const std::string& reason);
[[noreturn]] void refuseAccess(const std::string& reason);

}  // namespace vgpu
