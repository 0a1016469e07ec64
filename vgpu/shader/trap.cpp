#include "shader/trap.h"

#include "shader/launch.h"

namespace vgpu {
namespace {

constexpr u32 kDebugTrap = 3;
constexpr u64 kAddressBits = (u64{1} << 48) - 1;

enum HardwareRegister : u32 {
  kMode = 1,
  kStatus = 2,
  kTrapStatus = 3,
  kHardwareId = 4,
  kInstructionBufferStatus = 7,
  kMemoryBases = 15,
  kXccId = 20,
  kRdnaHardwareId = 23,
  kShaderCycles = 29,
};

constexpr u32 kStatusScc = 1 << 0;
constexpr u32 kStatusPriorities = 0xf << 1;
constexpr u32 kStatusPrivileged = 1 << 5;
constexpr u32 kStatusTrapsEnabled = 1 << 6;
constexpr u32 kStatusExecZero = 1 << 9;
constexpr u32 kStatusVccZero = 1 << 10;
constexpr u32 kStatusHalt = 1 << 13;
constexpr u32 kStatusValid = 1 << 16;

// The bits of MODE whose effect is modelled. The others enable exceptions, single-stepping and the like.
constexpr u32 kKnownModeBits =
    kModeRounding | kModeDenormals | kModeClampNanToZero | kModeIeee | kModeIndexing;

// ROCr's handler lets a debug trap go on when no debugger is attached, and reports any other.
void actAsRuntimeHandler(u32 trapId) {
  if (trapId != kDebugTrap) throw WaveError{WaveError::kTrap, "trap " + std::to_string(trapId)};
}

std::optional<u32> readRdnaRegister(const Wave& wave, u32 id) {
  constexpr u32 kCycleBits = 0xfffff;
  if (id == kHardwareId) refuseInstruction("unknown hardware register");
  // The slot, the SIMD, the array and the engine.
  if (id == kRdnaHardwareId)
    return wave.indexInGroup / 4 | wave.indexInGroup % 4 << 8 | wave.engine % 2 << 16 | wave.engine / 2 << 18;
  if (id != kShaderCycles) return std::nullopt;
  return wave.context->launch.device.clock.ticks() * kEngineCyclesPerTick & kCycleBits;
}

}  // namespace

void takeTrap(Wave& wave, u64 address, u32 trapId) {
  const Dispatch& dispatch = wave.context->launch.dispatch;
  const TrapHandler& handler = dispatch.trapHandler;
  if (wave.inTrapHandler) throw WaveError{WaveError::kTrap, "trap inside a trap handler"};
  if (handler.belongsToRuntime || handler.entry == 0) return actAsRuntimeHandler(trapId);

  // As the driver's first-level handler leaves things. A handler must not rely on SCC or the free registers.
  u32* ttmp = &wave.s[kTrapTemporaries];
  for (u32 n = 0; n < 16; n++) ttmp[n] = 0xbad00bad * (2 * n + 1);
  wave.setPair(kTrapTemporaries, address | u64{trapId} << 48);
  ttmp[6] = static_cast<u32>(dispatch.index) & 0x1ffffff;
  for (u32 axis = 0; axis < 3; axis++) ttmp[8 + axis] = wave.groupId[axis];
  ttmp[11] = wave.indexInGroup;
  wave.inTrapHandler = true;
  ttmp[12] = readHardwareRegister(wave, kStatus);
  wave.setPair(kTrapTemporaries + 14, handler.memory);
  wave.scc = !wave.scc;
  wave.jump(handler.entry);
}

void returnFromTrap(Wave& wave, u64 address) {
  if (!wave.inTrapHandler) refuseInstruction("return from a trap outside a trap handler");
  if (wave.status & kStatusHalt) throw WaveError{WaveError::kTrap, "the trap handler halted the wave"};
  wave.inTrapHandler = false;
  wave.jump(address & kAddressBits);
}

void followHandlerJump(Wave& wave) {
  const u64 runtimeEntry = wave.context->launch.dispatch.trapHandler.runtimeEntry;
  if (runtimeEntry == 0 || wave.jumpTarget != runtimeEntry) return;
  const u64 trap = wave.pair(kTrapTemporaries);
  actAsRuntimeHandler(trap >> 48 & 0xff);
  writeHardwareRegister(wave, kStatus, wave.s[kTrapTemporaries + 12]);
  returnFromTrap(wave, trap + 4);
}

u32 readHardwareRegister(const Wave& wave, u32 id) {
  if (const auto value = target().has(kRdna3Instructions) ? readRdnaRegister(wave, id) : std::nullopt)
    return *value;
  switch (id) {
    case kMode: return wave.mode;
    case kStatus:
      return wave.status | kStatusValid | kStatusTrapsEnabled | (wave.scc ? kStatusScc : 0) |
             (wave.inTrapHandler ? kStatusPrivileged : 0) | (wave.exec() == 0 ? kStatusExecZero : 0) |
             (wave.vcc() == 0 ? kStatusVccZero : 0);
    case kTrapStatus: return wave.trapStatus;
    case kHardwareId:  // slot, SIMD and engine
      return wave.indexInGroup / 4 | wave.indexInGroup % 4 << 4 | wave.engine % target().enginesPerXcc << 13;
    case kInstructionBufferStatus: return wave.instructionBufferStatus;
    case kMemoryBases: return kLdsAperture >> 48 << 16 | kScratchAperture >> 48;
    case kXccId:
      if (target().xccCount > 1) return wave.engine / target().enginesPerXcc;
      [[fallthrough]];
    default: refuseInstruction("unknown hardware register");
  }
}

void writeHardwareRegister(Wave& wave, u32 id, u32 value) {
  if (id == kMode) {
    if (value & ~kKnownModeBits) refuseInstruction("unknown bits of the MODE register");
    wave.mode = value;
  } else if (id == kTrapStatus) {
    wave.trapStatus = value;
  } else if (id != kStatus && id != kInstructionBufferStatus) {
    refuseInstruction("unknown or read-only hardware register");
  } else if (!wave.inTrapHandler) {
    refuseInstruction("a privileged register is written outside a trap handler");
  } else if (id == kStatus) {
    wave.scc = value & kStatusScc;
    wave.status = value & (kStatusPriorities | kStatusHalt);
  } else {
    wave.instructionBufferStatus = value;
  }
}

}  // namespace vgpu
