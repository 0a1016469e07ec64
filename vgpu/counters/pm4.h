// The PM4 commands and registers with which performance counters are driven.
#pragma once

#include <hsa/hsa.h>

#include "common/bit_field.h"
#include "targets/target.h"

namespace vgpu::pm4 {

enum class Opcode : u32 {
  Nop = 0x10,
  OnlyOnXccs = 0x23,  // PRED_EXEC
  IndirectBuffer = 0x3f,
  CopyData = 0x40,
  EventWrite = 0x46,
  AcquireMemory = 0x58,
  SetShaderRegister = 0x76,
  SetConfigRegister = 0x79,
};

constexpr u32 kHeaderType = 3;

constexpr u32 makeHeader(Opcode opcode, u32 operandCount) {
  return kHeaderType << 30 | (operandCount - 1) << 16 | static_cast<u32>(opcode) << 8;
}
constexpr bool isHeader(u32 word) { return bitField(word, 30, 2) == kHeaderType; }
constexpr Opcode opcodeOf(u32 header) { return static_cast<Opcode>(bitField(header, 8, 8)); }
constexpr u32 operandCountOf(u32 header) { return bitField(header, 16, 14) + 1; }

// AMD's vendor packet that runs a buffer of commands.
struct AqlPacket {
  static constexpr u8 kFormat = 1;

  u16 header;
  u16 format;
  u32 jumpHeader;
  u32 addressLow, addressHigh;
  u32 control;  // the number of words, in the low 20 bits
  u32 wordsRemaining;
  u32 reserved[8];
  hsa_signal_t completionSignal;
};
static_assert(sizeof(AqlPacket) == 64);

// CopyData's first operand: the kind of source in bits 0 to 3, and of destination in 8 to 11.
constexpr u32 kFromRegister = 0, kFromCounter = 4, kFromImmediate = 5;
constexpr u32 kToRegister = 0, kToL2Cache = 2, kToCounter = 4, kToMemory = 5;
constexpr u32 kCopy64Bits = 1 << 16;

// OnlyOnXccs's operand has the number of words that it governs in its low 14 bits, and a bit for each XCC.
constexpr u32 kFirstXccBit = 24;

constexpr u32 kWaitForKernels = 0x407;                // EventWrite's operand
constexpr u32 kInvalidateInstructionCache = 1 << 29;  // in AcquireMemory's first operand
constexpr u32 kInvalidateRdnaInstructionCache = 3;    // in its seventh

constexpr u32 kShaderRegisterBase = 0x2c00;
constexpr u32 kConfigRegisterBase = 0xc000;

constexpr u32 kQueueCountingEnable = 0x2e0b;

constexpr u32 kEngineChoice = 0xc200;  // the engine's number is in bits 16 to 23, and its array's in 8 to 15
constexpr u32 kAllEngines = 1u << 31;
constexpr u32 kAllInstances = 1u << 30;
constexpr u32 kAllArrays = 1u << 29;

constexpr u32 kCounterControl = 0xd808;
constexpr u32 kReset = 0, kStart = 1, kStop = 2;
constexpr u32 kSample = 1 << 10;

constexpr u32 kSqStages = 0xd9e0;
constexpr u32 kSqComputeStage = 1 << 6;
constexpr u32 kSqUnitMask = 0xd9e1;
constexpr u32 kSqProcesses = 0xd9e2;  // RDNA only
constexpr u32 kCounterClock = 0xdcbf;

// A block's counters. Each has a register that selects its event, and a low and a high one for its value.
struct Block {
  const char* name;
  u32 counterCount;
  u32 firstSelect;
  u32 eventBits;
  u32 firstValue;
  u32 valueStride;
  bool inEveryEngine;

  // Whether it has no high registers, and only every other register selects an event.
  bool isNarrow() const { return inEveryEngine && target().has(kNarrowCounters); }
  u32 selectStride() const { return isNarrow() ? 2 : 1; }
};

inline constexpr Block kSq{"SQ", 8, 0xd9c0, 9, 0xd1c0, 2, true};
inline constexpr Block kGrbm{"GRBM", 2, 0xd840, 6, 0xd040, 3, false};

}  // namespace vgpu::pm4
