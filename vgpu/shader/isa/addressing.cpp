#include "shader/isa/addressing.h"

#include <algorithm>

#include "common/bit_field.h"
#include "shader/launch.h"

namespace vgpu {
namespace {

std::string describeRange(const char* what, u64 offset, u32 size, u32 limit) {
  return "access to " + std::to_string(size) + " bytes at offset " + std::to_string(offset) + " of " + what +
         ", of which the dispatch has " + std::to_string(limit) + " bytes";
}

[[noreturn]] void refuseLds(const Wave& wave, u32 offset, u32 size) {
  refuseAccess(describeRange("LDS", offset, size, wave.ldsSize));
}

[[noreturn]] void refuseScratch(const Wave& wave, u32 offset, u32 size) {
  const bool sizeIsAGuess = wave.context->launch.descriptor.properties & KernelDescriptor::kUsesDynamicStack;
  refuseAccess(describeRange("scratch", offset, size, wave.scratchSize) +
               (sizeIsAGuess ? " (the stack may need a higher hipLimitStackSize)" : ""));
}

// The compiler may widen an aligned read of the last variable, so such a read need only start inside.
u32 usableBytes(u32 limit, u32 size, Access access) {
  const u32 alignment = access == Access::Read ? size & -size : 1;
  return (limit + alignment - 1) & -alignment;
}

// Hardware lets a read beyond LDS pass. That is nearly always a mistake, but two of AMD's libraries rely on
// it: rocBLAS clears registers by reading at one offset, and rocFFT's spare threads read what they then drop.
[[gnu::cold]] bool mayReadBeyondLds(const Launch& launch, u32 offset) {
  return offset == 0xF00000 || !launch.dispatch.checked || launch.kernelName().rfind("fft_rtc_", 0) == 0;
}

u8* ldsPlace(const Wave& wave, u32 offset, u32 size, Access access) {
  if (u64{offset} + size <= usableBytes(wave.ldsSize, size, access)) return wave.lds + offset;
  if (access != Access::Read || !mayReadBeyondLds(wave.context->launch, offset))
    refuseLds(wave, offset, size);
  static u8 zeros[kWidestAccess];
  return zeros;
}

u8* scratchPlace(const Wave& wave, u32 lane, u32 offset, u32 size, Access access) {
  if (u64{offset} + size > usableBytes(wave.scratchSize, size, access)) {
    refuseScratch(wave, offset, size);
  }
  return wave.scratch + size_t{lane} * wave.scratchStride + offset;
}

void locateLds(const Wave& wave, const Instruction& instruction, u32 offset, u32 size, Access access,
               Places& places) {
  const u32* addresses = wave.v[instruction.sources[kAddress].index];
  u32 highest = 0;
  u32 irregular = 0;
  for (u32 lane = 0, count = wave.laneCount; lane < count; lane++) {
    highest = std::max(highest, addresses[lane] + offset);
    irregular |= addresses[lane] - addresses[0] - lane * size;
  }
  if (wave.exec() != wave.allLanes || u64{highest} + size > wave.ldsSize) {
    forEachLane(wave.exec(), [&](u32 lane) {
      places.lanes[lane] = ldsPlace(wave, addresses[lane] + offset, size, access);
    });
    return;
  }
  u8* const lds = wave.lds;
  if (irregular == 0) {
    places.consecutive = lds + (addresses[0] + offset);
    return;
  }
  for (u32 lane = 0, count = wave.laneCount; lane < count; lane++)
    places.lanes[lane] = lds + (addresses[lane] + offset);
}

void locateScratch(const Wave& wave, const Operand& address, u32 offset, u32 size, Access access,
                   Places& places) {
  if (address.present()) {
    forEachLane(wave.exec(), [&](u32 lane) {
      places.lanes[lane] = scratchPlace(wave, lane, wave.v[address.index][lane] + offset, size, access);
    });
    return;
  }
  u8* const first = scratchPlace(wave, 0, offset, size, access);
  const size_t stride = wave.scratchStride;
  for (u32 lane = 0, count = wave.laneCount; lane < count; lane++) places.lanes[lane] = first + lane * stride;
}

void computeAddresses(const Wave& wave, const Instruction& instruction, i64 offset, u64* addresses) {
  const u32* address = wave.v[instruction.sources[kAddress].index];
  if (!instruction.sources[kBase].present()) {
    for (u32 lane = 0, count = wave.laneCount; lane < count; lane++)
      addresses[lane] = readPair(address, lane) + offset;
    return;
  }
  const u64 base = wave.doubleWord(instruction.sources[kBase]);
  for (u32 lane = 0, count = wave.laneCount; lane < count; lane++)
    addresses[lane] = base + offset + address[lane];
  if (wave.context->launch.pointsIntoArguments(base)) {
    forEachLane(wave.exec(), [&](u32 lane) { checkArgumentRead(wave, base, addresses[lane]); });
  }
}

// Notes in a fault which lane caused it.
template <class Work>
auto onBehalfOf(u32 lane, Work work) {
  try {
    return work();
  } catch (MemoryFault& fault) {
    fault.lane = lane;
    throw;
  }
}

// The usual case, in which all active lanes lie in one mapping.
bool locateInOneMapping(Wave& wave, u32 size, Access access, Places& places) {
  MemoryView& memory = wave.context->memory;
  const u64* addresses = places.addresses;
  const u64 exec = wave.exec();
  const u32 leader = __builtin_ctzll(exec);
  const Mapping& mapping = *onBehalfOf(leader, [&] { return &memory.find(addresses[leader], access); });
  u64 irregular = exec ^ wave.allLanes;
  u64 expected = addresses[0];
  for (u32 lane = 0, count = wave.laneCount; lane < count; lane++, expected += size)
    irregular |= addresses[lane] ^ expected;
  if (irregular == 0 && contains(mapping, addresses[0], wave.laneCount * size)) {
    places.consecutive = mapping.host + (addresses[0] - mapping.address);
    return true;
  }
  const u64 first = mapping.address;
  const u64 last = mapping.address + mapping.size - size;
  const u64 toHost = reinterpret_cast<u64>(mapping.host) - first;
  u64 outside = 0;  // in the sign bit
  for (u32 lane = 0, count = wave.laneCount; lane < count; lane++) {
    outside |= (addresses[lane] - first) | (last - addresses[lane]);
    places.lanes[lane] = reinterpret_cast<u8*>(addresses[lane] + toHost);
  }
  if (outside >> 63 == 0) return true;
  // An inactive lane may hold any address.
  outside = 0;
  forEachLane(exec, [&](u32 lane) { outside |= (addresses[lane] - first) | (last - addresses[lane]); });
  return outside >> 63 == 0;
}

u8* globalPlace(MemoryView& memory, u32 lane, u32 size, u32 inRange, Access access, Places& places) {
  const u64 address = places.addresses[lane];
  u8* const copy = places.copies[lane];
  return onBehalfOf(lane, [&] {
    if (u8* host = inRange == size ? memory.translate(address, size, access) : nullptr) return host;
    memset(copy, 0, kWidestAccess);
    if (access == Access::Read && inRange > 0) memory.read(address, copy, inRange);
    places.split |= u64{1} << lane;
    places.bytesInRange[lane] = inRange;
    return copy;
  });
}

struct BufferDescriptor {
  static constexpr i64 kUnlimited = i64{1} << 33;

  explicit BufferDescriptor(const u32* words)
      : base(joinWords(words[0], words[1] & 0xffff)),
        addsLane(bitField(words[3], 23, 1)),
        stride(bitField(words[1], 16, 14)) {}

  // What the descriptor counts depends on the instruction: bytes, unless that has an index and the buffer a
  // stride.
  void readGfx9Fields(const u32* words, bool hasIndex, u32 scalarOffset) {
    // The data format's bits are the top of the stride if the lane's number is added. Format 0 is no buffer.
    const u32 format = bitField(words[3], 15, 4);
    const u32 records = addsLane || format != 0 ? words[2] : 0;
    if (addsLane) stride |= format << 14;
    if (bitField(words[1], 31, 1)) interleaved = 8 << bitField(words[3], 21, 2);
    if (hasIndex && stride != 0) {
      indexEnd = records;
    } else if (!addsLane) {
      offsetEnd = i64{records} - scalarOffset;
    }
  }

  // Here the descriptor itself chooses what is checked, and a word must lie in range as a whole.
  void readRdnaFields(const u32* words, u32 size, u32 scalarOffset) {
    enum Check : u32 { kIndexAndStride, kIndex, kOnlyEmptiness, kBytes };
    const u32 swizzle = bitField(words[1], 30, 2);
    if (swizzle > 1) refuseInstruction("unknown buffer: a swizzled one has elements of 4 bytes");
    if (swizzle) interleaved = 8 << bitField(words[3], 21, 2);
    const u32 records = addsLane || bitField(words[3], 12, 6) != 0 ? words[2] : 0;
    u32 check = bitField(words[3], 28, 2);
    if (check == kBytes && swizzle && stride != 0) check = kIndexAndStride;
    if (check <= kIndex || records == 0) indexEnd = records;
    if (check == kIndexAndStride) offsetEnd = stride;
    if (check == kBytes) offsetEnd = i64{records} - scalarOffset;
    offsetEnd -= std::min(size, 4u) - 1;
  }

  u64 swizzledOffset(u64 index, u64 offset) const {
    return (index / interleaved * stride + (offset & ~u64{3})) * interleaved + index % interleaved * 4 +
           offset % 4;
  }

  u64 base;
  bool addsLane;  // to the index
  u32 stride;
  u32 interleaved = 0;  // in a swizzled buffer, the number of records whose words alternate
  i64 indexEnd = kUnlimited;
  i64 offsetEnd = kUnlimited;
};

// Each word of an access is in range or not by itself, and is so if it starts in range.
void locateBuffer(Wave& wave, const Instruction& instruction, u32 offset, u32 size, Access access,
                  Places& places) {
  const u32* words = &wave.s[instruction.sources[kBase].index];
  const Operand& address = instruction.sources[kAddress];
  const u32 scalarOffset = wave.word(instruction.sources[kScalarOffset]);
  if (memcmp(words, kScratchDescriptor, sizeof kScratchDescriptor) == 0) {
    // Here the scalar offset counts the bytes of the whole wave.
    return locateScratch(wave, address, offset + scalarOffset / kLanes, size, access, places);
  }
  static constexpr u32 kZeros[kLanes] = {};
  BufferDescriptor buffer(words);
  if (target().has(kRdna3Instructions)) {
    buffer.readRdnaFields(words, size, scalarOffset);
  } else {
    buffer.readGfx9Fields(words, instruction.hasIndex, scalarOffset);
  }
  const u32* indexes = instruction.hasIndex ? wave.v[address.index] : kZeros;
  const u32* offsets = instruction.hasOffset ? wave.v[address.index + instruction.hasIndex] : kZeros;
  const u64 start = buffer.base + scalarOffset;
  const u32 perLane = buffer.addsLane;

  i64 room[kLanes];
  i64 lacking = 0;  // in the sign bit
  for (u32 lane = 0, count = wave.laneCount; lane < count; lane++) {
    const u32 index = indexes[lane] + lane * perLane;
    const i64 within = i64{offsets[lane]} + offset;
    places.addresses[lane] = start + u64{index} * buffer.stride + within;
    room[lane] = index < buffer.indexEnd ? buffer.offsetEnd - within : 0;
    lacking |= room[lane] - size;
  }
  if (buffer.interleaved != 0) {
    if (size > 4) refuseInstruction("unknown buffer: a swizzled one is read and written a word at a time");
    for (u32 lane = 0, count = wave.laneCount; lane < count; lane++) {
      places.addresses[lane] =
          start + buffer.swizzledOffset(indexes[lane] + lane * perLane, u64{offsets[lane]} + offset);
    }
  }
  MemoryView& memory = wave.context->memory;
  if (wave.exec() == wave.allLanes && lacking >= 0 && locateInOneMapping(wave, size, access, places)) return;
  forEachLane(wave.exec(), [&](u32 lane) {
    const u32 inRange = std::clamp<i64>((room[lane] + 3) & -4, 0, size);
    places.lanes[lane] = globalPlace(memory, lane, size, inRange, access, places);
  });
}

void locateFlat(Wave& wave, const Instruction& instruction, bool apertures, i32 offset, u32 size,
                Access access, Places& places) {
  computeAddresses(wave, instruction, offset, places.addresses);
  MemoryView& memory = wave.context->memory;
  const bool startsGlobal = places.addresses[__builtin_ctzll(wave.exec())] < kLdsAperture;
  if (startsGlobal && locateInOneMapping(wave, size, access, places)) return;
  forEachLane(wave.exec(), [&](u32 lane) {
    const u64 address = places.addresses[lane];
    const u64 window = apertures ? address >> 32 << 32 : 0;
    places.lanes[lane] = window == kScratchAperture ? scratchPlace(wave, lane, address, size, access)
                         : window == kLdsAperture   ? ldsPlace(wave, address, size, access)
                                                    : globalPlace(memory, lane, size, size, access, places);
  });
}

void decodeBufferAccess(Instruction& instruction, Assembly& assembly, bool returns, u32 dataOperands) {
  if (!assembly.takeFlag("lds")) {
    const Operand data = assembly.takeOperand(Type::B32);
    if (dataOperands > 0) instruction.sources[kData] = data;
    if (returns) instruction.destination = data;
  }
  instruction.sources[kAddress] = assembly.takeOperand(Type::B32);
  instruction.sources[kBase] = assembly.takeOperand(Type::B32);
  instruction.sources[kScalarOffset] = assembly.takeOperand(Type::B32);
  instruction.hasIndex = assembly.takeFlag("idxen");
  instruction.hasOffset = assembly.takeFlag("offen");
}

}  // namespace

bool takeCacheFlags(Assembly& assembly) {
  for (const char* hint : {"slc", "dlc", "nt"}) assembly.takeFlag(hint);
  bool coherent = false;
  for (const char* scope : {"glc", "scc", "sc0", "sc1"}) coherent |= assembly.takeFlag(scope);
  return coherent;
}

void decodeAccess(Instruction& instruction, Assembly& assembly, Space space, bool returns, u32 dataOperands) {
  if (space == Space::Buffer) {
    decodeBufferAccess(instruction, assembly, returns, dataOperands);
  } else {
    if (returns) instruction.destination = assembly.takeOperand(Type::B32);
    instruction.sources[kAddress] = assembly.takeOperand(Type::B32);
    for (u32 n = 0; n < dataOperands; n++) instruction.sources[kData + n] = assembly.takeOperand(Type::B32);
    if (space == Space::Global || space == Space::Scratch)
      instruction.sources[kBase] = assembly.takeOperand(Type::B64);
  }
  instruction.offsets[0] = assembly.takeNumber("offset").value_or(0);
  instruction.coherent |= takeCacheFlags(assembly);
}

void locate(Wave& wave, const Instruction& instruction, Space space, i32 offset, u32 size, Access access,
            Places& places) {
  places.consecutive = nullptr;
  places.split = 0;
  if (space == Space::Lds) return locateLds(wave, instruction, offset, size, access, places);
  if (space == Space::Buffer) return locateBuffer(wave, instruction, offset, size, access, places);
  if (space != Space::Scratch)
    return locateFlat(wave, instruction, space == Space::Flat, offset, size, access, places);
  if (!target().has(kArchitectedScratch) && wave.pair(kFlatScratch) != kFlatScratchBase)
    refuseAccess("access to scratch before FLAT_SCRATCH has been set up");
  const u32 start = offset + wave.word(instruction.sources[kBase]);
  locateScratch(wave, instruction.sources[kAddress], start, size, access, places);
}

void finishSplitStores(Wave& wave, const Places& places) {
  forEachLane(places.split, [&](u32 lane) {
    if (places.bytesInRange[lane] == 0) return;
    onBehalfOf(lane, [&] {
      wave.context->memory.write(places.addresses[lane], places.copies[lane], places.bytesInRange[lane]);
    });
  });
}

void writeLoadedToLds(Wave& wave, const Instruction& instruction, const u32* values) {
  const u32 start = (wave.s[kM0] & 0xffff) + instruction.offsets[0];
  forEachLane(wave.exec(), [&](u32 lane) {
    memcpy(ldsPlace(wave, start + lane * sizeof(u32), sizeof(u32), Access::Write), &values[lane],
           sizeof(u32));
  });
}

// Only the start counts: the compiler widens a scalar load of the last arguments to a power of two.
void checkArgumentRead(const Wave& wave, u64 base, u64 address) {
  const Launch& launch = wave.context->launch;
  if (!launch.pointsIntoArguments(base) || launch.pointsIntoArguments(address)) return;
  refuseAccess("access at offset " + std::to_string(static_cast<i64>(address - launch.arguments)) +
               " of the kernel arguments, which have " + std::to_string(launch.descriptor.argumentBytes) +
               " bytes");
}

}  // namespace vgpu
