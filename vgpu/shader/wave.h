// The state of one wavefront, and what it shares with others.
#pragma once

#include "shader/instruction.h"
#include "shader/memory_view.h"

namespace vgpu {

struct Checkpoint;
struct Launch;

constexpr u32 kMaxGroupSize = 1024;

// Fields of the MODE register.
constexpr u32 kModeRounding = 0xf;
constexpr u32 kModeDenormals = 0xf0;
constexpr u32 kModeClampNanToZero = 1 << 8;
constexpr u32 kModeIeee = 1 << 9;
constexpr u32 kModeIndexing = 1 << 27;

// What the waves on one host thread have lately done, from which it guesses whether they only wait.
struct Activity {
  bool polled = false;  // read something that others may change
  bool slept = false;
  bool wrote = false;
};

// Shared by the waves that one host thread runs.
struct ThreadContext {
  const Launch& launch;
  MemoryView memory;
  Activity activity;
};

enum class WaveState : u8 { Running, Jumping, Yielding, AtBarrier, AtGlobalBarrier, Ended };

struct Wave {
  alignas(64) u32 v[kVectorRegisters][kLanes];
  u32 s[kScalarRegisters];
  WaveState state;
  bool scc;
  bool inTrapHandler;
  i32 patience;  // what is left of its turn, which jumps and polls use up
  u32 mode;
  LaneCount laneCount;
  u64 allLanes;  // as a mask
  u64 jumpTarget;
  const Instruction* resumeAt;
  const Checkpoint* checkpoint;  // null if the dispatch is not checked
  ThreadContext* context;

  u8* lds;
  u32 ldsSize;
  u8* scratch;
  u32 scratchSize;  // of one lane
  u32 scratchStride;

  std::array<u32, 3> groupId;
  std::array<u32, 3> groupSize;
  u32 indexInGroup;
  u32 engine;
  u32 status;  // without the bits that mirror other state
  u32 trapStatus;
  u32 instructionBufferStatus;
  u32 globalBarrier;
  u64 globalBarrierRound;

  u64 pair(u32 index) const {
    u64 value;
    memcpy(&value, &s[index], sizeof value);
    return value;
  }
  void setPair(u32 index, u64 value) { memcpy(&s[index], &value, sizeof value); }
  u64 exec() const { return pair(kExec) & allLanes; }
  u64 vcc() const { return pair(kVcc) & allLanes; }

  // One register or two, as for a mask, which has a bit for each lane.
  void setScalars(const Operand& operand, u64 value) {
    if (operand.count == 2) return setPair(operand.index, value);
    s[operand.index] = value;
  }

  // The value of a scalar register or constant.
  u32 word(const Operand& operand) const {
    return operand.kind == Operand::Kind::Scalar ? s[operand.index] : static_cast<u32>(operand.constant);
  }
  u64 doubleWord(const Operand& operand) const {
    return operand.kind == Operand::Kind::Scalar ? pair(operand.index) : operand.constant;
  }

  void jump(u64 target) {
    jumpTarget = target;
    state = WaveState::Jumping;
  }

  // A wave that polls may be waiting for another, so its turn is shorter.
  void notePoll() {
    context->activity.polled = true;
    patience -= 16;
  }
};

}  // namespace vgpu
