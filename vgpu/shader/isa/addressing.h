// Where in host memory each lane's access goes, with every check that can refuse it.
#pragma once

#include "shader/isa/table.h"

namespace vgpu {

enum class Space : u8 { Flat, Global, Scratch, Buffer, Lds };

// The roles of a memory instruction's sources.
constexpr u32 kAddress = 0;
constexpr u32 kBase = 1;  // a scalar base, or a buffer's descriptor
constexpr u32 kData = 2;
constexpr u32 kSecondData = 3;
constexpr u32 kScalarOffset = 3;  // of a buffer instruction, which has no second data

constexpr u32 kWidestAccess = 16;

// What a wave is given as its scratch descriptor: swizzled by lane, from address 0.
constexpr u32 kScratchDescriptor[4] = {0, 0x80000000, 0xffffffff, 0x00ea4fac};

// What an MI200 kernel is given to put in FLAT_SCRATCH, which scratch_load and scratch_store need there.
constexpr u64 kFlatScratchBase = 0x5c4a'7c40'0000;

struct Places {
  u8* consecutive;  // if not null, all lanes follow each other from here, and `lanes` is not filled in
  u8* lanes[kLanes];

  // These lanes go through a copy: their access lies across two mappings, or leaves a buffer's range.
  u64 split;
  u64 addresses[kLanes];
  u8 bytesInRange[kLanes];  // of those lanes; the rest read as 0, and are not written
  alignas(8) u8 copies[kLanes][kWidestAccess];

  u8* at(u32 lane, u32 size) const {
    return consecutive != nullptr ? consecutive + lane * size : lanes[lane];
  }
};

// Takes glc, slc, sc0, sc1 and nt. Returns whether they make the access see what others have written.
bool takeCacheFlags(Assembly& assembly);

// The operands of a load, store or atomic, whose order differs between the spaces.
void decodeAccess(Instruction& instruction, Assembly& assembly, Space space, bool returns, u32 dataOperands);

// For the active lanes, of which there must be some. After a store, call finishSplitStores.
void locate(Wave& wave, const Instruction& instruction, Space space, i32 offset, u32 size, Access access,
            Places& places);
void finishSplitStores(Wave& wave, const Places& places);

// For a load that goes straight to LDS: a word for each lane, from the address in M0.
void writeLoadedToLds(Wave& wave, const Instruction& instruction, const u32* values);

// Refuses a read that goes from a pointer into the kernel's arguments to an address past them.
void checkArgumentRead(const Wave& wave, u64 base, u64 address);

}  // namespace vgpu
