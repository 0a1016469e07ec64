// All that tells one kind of GPU from another. Code elsewhere asks for a property, never for a name.
#pragma once

#include <string>

#include "common/types.h"

namespace vgpu {

constexpr u32 kMaxShaderEngines = 8;

// Groups of instructions, and ways of executing them, that only some targets have.
enum Feature : u32 {
  kUnfusedMultiplyAdd = 1 << 0,    // v_mad_f32 and v_mac_f32
  kCdna2Matrices = 1 << 1,         // MFMA as MI200 has it
  kCdna3Matrices = 1 << 2,         // MFMA as MI300 has it, with sparse forms
  kCdna3Instructions = 1 << 3,     // 64-bit moves, 8-bit floats, more float atomics, global loads into LDS
  kArchitectedScratch = 1 << 4,    // waves get their scratch with no descriptor and no FLAT_SCRATCH
  kForwardingWaitStates = 1 << 5,  // some results are not ready for the very next vector instruction
  kRegisterEcc = 1 << 6,           // "sramecc": a load into half of a register clears the other half
  kRdna3Instructions = 1 << 7,     // its names, encodings, buffers, waits and hazards; dual issue and WMMA
  kNarrowCounters = 1 << 8,        // SQ's counters have 32 bits, and every other register selects an event
  kXgmi = 1 << 9,                  // links between GPUs, with copy engines of their own
};

// The numbers by which the SQ counter block selects its events. 0 is for one that it lacks.
struct SqEvents {
  u32 waves;
  u32 vectorAlu;
  u32 vectorMemoryWrites;
  u32 vectorMemoryReads;
  u32 scalarAlu;
  u32 scalarMemory;
  u32 flat;
  u32 lds;
};

// The SQ events that give a level, such as the number of waves at hand, and those that add one up over time.
// All are 0 where they are not modelled.
struct SqLevels {
  u32 waves;
  u32 ldsInstructions;
  u32 addEveryFourthCycle;
  u32 addEveryCycle;
};

struct Target {
  const char* name;
  const char* oldestRocm;  // null if every ROCm that hipx supports knows it

  // As the kernel driver reports them.
  u32 version;
  u32 deviceId;
  u32 family;
  u32 firmwareVersion;

  u32 xccCount;  // dies, each with its own shader engines and counters
  u32 enginesPerXcc;
  u32 arraysPerEngine = 1;  // each is counted by itself, and elsewhere passes for an engine
  u32 simdsPerComputeUnit = 4;
  u32 wavesPerSimd = 8;
  bool largeBar;  // whether the CPU can reach VRAM, unless the user says otherwise

  u32 waveSize = 64;  // the usual one; where that is 32, a kernel may ask for 64
  u32 features;
  SqEvents sqEvents;
  SqLevels sqLevels;

  bool has(Feature feature) const { return features & feature; }
  u32 arraysPerXcc() const { return enginesPerXcc * arraysPerEngine; }
  u32 shaderEngines() const { return xccCount * enginesPerXcc; }
};

// The one that HIPX_VGPU_GFX names. If it names none, there is no GPU, and this is the default.
const Target& target();

// What is wrong with HIPX_VGPU_GFX, or nothing.
std::string targetSettingError();

}  // namespace vgpu
