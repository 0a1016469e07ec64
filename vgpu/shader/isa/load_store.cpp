// Vector loads and stores: flat, global, scratch, buffer and LDS.
#include "shader/isa/addressing.h"
#include "targets/target.h"

namespace vgpu {
namespace {

// How a byte or a short sits in its register.
enum Placement : u32 { kWhole = 0, kSigned = 1, kLowHalf = 2, kHighHalf = 4 };

// A definition's parameter.
struct Form {
  Space space;
  u8 size;
  u8 placement;
  u8 pairStrideLog2;  // for the LDS instructions that move two elements; otherwise 0
};

Form formOf(const Instruction& instruction) { return bitCast<Form>(instruction.parameter); }

// One host access for up to 8 bytes, so that no other thread sees or causes a torn value.
template <class T>
T readOnce(const u8* from) {
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = T;
  return *reinterpret_cast<const volatile Unaligned*>(from);
}

template <class T>
void writeOnce(u8* to, T value) {
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = T;
  *reinterpret_cast<volatile Unaligned*>(to) = value;
}

template <u32 Size>
void loadLane(u32* registers, u32 lane, const u8* from) {
  if constexpr (Size == 1) registers[lane] = readOnce<u8>(from);
  if constexpr (Size == 2) registers[lane] = readOnce<u16>(from);
  if constexpr (Size == 4) registers[lane] = readOnce<u32>(from);
  if constexpr (Size >= 8) writePair(registers, lane, readOnce<u64>(from));
  if constexpr (Size > 8) loadLane<Size - 8>(registers + 2 * kLanes, lane, from + 8);
}

template <u32 Size>
void storeLane(const u32* registers, u32 lane, u8* to) {
  if constexpr (Size == 1) writeOnce<u8>(to, registers[lane]);
  if constexpr (Size == 2) writeOnce<u16>(to, registers[lane]);
  if constexpr (Size == 4) writeOnce<u32>(to, registers[lane]);
  if constexpr (Size >= 8) writeOnce<u64>(to, readPair(registers, lane));
  if constexpr (Size > 8) storeLane<Size - 8>(registers + 2 * kLanes, lane, to + 8);
}

template <u32 Size, class Move>
void forEachPlace(const Wave& wave, const Places& places, Move move) {
  const u64 exec = wave.exec();
  const u32 lanes = wave.laneCount;
  if (u8* const first = places.consecutive) {
    for (u32 lane = 0; lane < lanes; lane++) move(lane, first + lane * Size);
  } else if (exec == wave.allLanes) {
#pragma GCC unroll 4
    for (u32 lane = 0; lane < lanes; lane++) move(lane, places.lanes[lane]);
  } else {
    forEachLane(exec, [&](u32 lane) { move(lane, places.lanes[lane]); });
  }
}

// In pieces of a fixed size, which need no call.
void copyRegister(const Wave& wave, void* to, const void* from) {
  constexpr u32 kBytes = kHalfOfLanes * sizeof(u32);
  memcpy(to, from, kBytes);
  if (wave.laneCount == kLanes)
    memcpy(static_cast<u8*>(to) + kBytes, static_cast<const u8*>(from) + kBytes, kBytes);
}

// Turns four registers of eight lanes into the 16 bytes of lanes n and n + 4, or back.
[[gnu::always_inline]] inline void transpose(__m256i (&rows)[4]) {
  const __m256i low[] = {_mm256_unpacklo_epi32(rows[0], rows[1]), _mm256_unpacklo_epi32(rows[2], rows[3])};
  const __m256i high[] = {_mm256_unpackhi_epi32(rows[0], rows[1]), _mm256_unpackhi_epi32(rows[2], rows[3])};
  rows[0] = _mm256_unpacklo_epi64(low[0], low[1]);
  rows[1] = _mm256_unpackhi_epi64(low[0], low[1]);
  rows[2] = _mm256_unpacklo_epi64(high[0], high[1]);
  rows[3] = _mm256_unpackhi_epi64(high[0], high[1]);
}

__m128i* widePlace(const Places& places, u32 lane) {
  return reinterpret_cast<__m128i*>(places.at(lane, kWidestAccess));
}

// These two are for 16 bytes in every lane of the wave.
void loadWidest(u32 laneCount, u32* registers, const Places& places) {
  for (u32 lane = 0; lane < laneCount; lane += 8) {
    __m256i rows[4];
#pragma GCC unroll 4
    for (u32 n = 0; n < 4; n++) {
      rows[n] = _mm256_set_m128i(_mm_loadu_si128(widePlace(places, lane + n + 4)),
                                 _mm_loadu_si128(widePlace(places, lane + n)));
    }
    transpose(rows);
#pragma GCC unroll 4
    for (u32 n = 0; n < 4; n++) storeEight(registers + n * kLanes + lane, rows[n]);
  }
}

void storeWidest(u32 laneCount, const u32* registers, const Places& places) {
  for (u32 lane = 0; lane < laneCount; lane += 8) {
    __m256i rows[4];
#pragma GCC unroll 4
    for (u32 n = 0; n < 4; n++) rows[n] = loadEight(registers + n * kLanes + lane);
    transpose(rows);
#pragma GCC unroll 8
    for (u32 n = 0; n < 8; n++) {
      _mm_storeu_si128(widePlace(places, lane + n),
                       n < 4 ? _mm256_castsi256_si128(rows[n]) : _mm256_extracti128_si256(rows[n - 4], 1));
    }
  }
}

template <u32 Size>
void loadLanes(const Wave& wave, u32* registers, const Places& places) {
  if (Size == 4 && places.consecutive != nullptr) {
    copyRegister(wave, registers, places.consecutive);
  } else if (Size == kWidestAccess && wave.exec() == wave.allLanes) {
    loadWidest(wave.laneCount, registers, places);
  } else {
    forEachPlace<Size>(wave, places,
                       [=](u32 lane, const u8* from) { loadLane<Size>(registers, lane, from); });
  }
}

template <u32 Size>
void storeLanes(const Wave& wave, const u32* registers, const Places& places) {
  if (Size == 4 && places.consecutive != nullptr) {
    copyRegister(wave, places.consecutive, registers);
  } else if (Size == kWidestAccess && wave.exec() == wave.allLanes) {
    storeWidest(wave.laneCount, registers, places);
  } else {
    forEachPlace<Size>(wave, places, [=](u32 lane, u8* to) { storeLane<Size>(registers, lane, to); });
  }
}

void placeNarrowValues(u32* registers, u32* values, Form form, u64 exec) {
  const u32 unused = form.placement & kSigned ? 32 - 8 * form.size : 0;
  const u32 shift = form.placement & kHighHalf ? 16 : 0;
  const u32 field = form.placement & (kLowHalf | kHighHalf) ? 0xffffu << shift : ~0u;
  const u32 kept = target().has(kRegisterEcc) ? 0 : ~field;
  VGPU_INDEPENDENT_LANES
  for (u32 lane = 0; lane < kLanes; lane++) {
    const u32 extended = static_cast<i32>(values[lane] << unused) >> unused;
    values[lane] = (extended << shift & field) | (registers[lane] & kept);
  }
  copyLanes(registers, values, exec);
}

template <u32 Size>
void load(Wave& wave, const Instruction& instruction) {
  const u64 exec = wave.exec();
  if (exec == 0) return;
  const Form form = formOf(instruction);
  if (instruction.coherent) {
    wave.notePoll();
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
  Places places;
  locate(wave, instruction, form.space, instruction.offsets[0], Size, Access::Read, places);
  LaneBuffer forLds;
  const bool toLds = Size <= 4 && !instruction.destination.present();
  u32* registers = toLds ? forLds.words : wave.v[instruction.destination.index];
  if (Size >= 4 || form.placement == kWhole) {
    loadLanes<Size>(wave, registers, places);
  } else {
    LaneBuffer values{};
    loadLanes<Size>(wave, values.words, places);
    placeNarrowValues(registers, values.words, form, exec);
  }
  if (toLds) writeLoadedToLds(wave, instruction, registers);
}

template <u32 Size>
void store(Wave& wave, const Instruction& instruction) {
  if (wave.exec() == 0) return;
  const Form form = formOf(instruction);
  Places places;
  locate(wave, instruction, form.space, instruction.offsets[0], Size, Access::Write, places);
  const u32* registers = wave.v[instruction.sources[kData].index];
  LaneBuffer shifted;
  if (Size < 4 && form.placement == kHighHalf) {
    for (u32 lane = 0; lane < kLanes; lane++) shifted.words[lane] = registers[lane] >> 16;
    registers = shifted.words;
  }
  storeLanes<Size>(wave, registers, places);
  if (places.split != 0) finishSplitStores(wave, places);
  wave.context->activity.wrote |= form.space == Space::Global || form.space == Space::Buffer;
}

// Both addresses are taken first, since the destination may be the address register.
template <u32 Size, Access Direction>
void moveTwo(Wave& wave, const Instruction& instruction) {
  if (wave.exec() == 0) return;
  Places places[2];
  for (u32 n = 0; n < 2; n++)
    locate(wave, instruction, Space::Lds, instruction.offsets[n], Size, Direction, places[n]);
  for (u32 n = 0; n < 2; n++) {
    if (Direction == Access::Write)
      storeLanes<Size>(wave, wave.v[instruction.sources[kData + n].index], places[n]);
    else
      loadLanes<Size>(wave, wave.v[instruction.destination.index + n * Size / 4], places[n]);
  }
}

template <Access Direction>
void decodeMove(Instruction& instruction, Assembly& assembly) {
  const Form form = formOf(instruction);
  const bool loads = Direction == Access::Read;
  const bool pair = form.pairStrideLog2 != 0;
  decodeAccess(instruction, assembly, form.space, loads, loads ? 0 : 1 + pair);
  if (loads ? form.placement & (kLowHalf | kHighHalf) : form.size <= 2) {
    Operand& half = loads ? instruction.destination : instruction.sources[kData];
    half.width = 16;
    half.shift = form.placement & kHighHalf ? 16 : 0;
  }
  if (!pair) return;
  instruction.offsets[0] = assembly.takeNumber("offset0").value_or(0) << form.pairStrideLog2;
  instruction.offsets[1] = assembly.takeNumber("offset1").value_or(0) << form.pairStrideLog2;
}

void decodeGlobalLoadToLds(Instruction& instruction, Assembly& assembly) {
  decodeAccess(instruction, assembly, Space::Global, false, 0);
}

// Adds `name` for the spaces of vector memory, and `ldsName`.
void addMove(Table& table, Access direction, std::string_view name, std::string_view ldsName, Execute execute,
             u8 size, u8 placement) {
  const bool loads = direction == Access::Read;
  const auto define = [&](Unit unit, Space space) {
    return Definition{unit, loads ? decodeMove<Access::Read> : decodeMove<Access::Write>, execute,
                      bitCast<u32>(Form{space, size, placement, 0})};
  };
  const std::string_view verb = loads ? "load" : "store";
  table.add("flat_*_*", verb, name, define(loads ? Unit::FlatRead : Unit::FlatWrite, Space::Flat));
  table.add("global_*_*", verb, name, define(loads ? Unit::FlatRead : Unit::FlatWrite, Space::Global));
  table.add("buffer_*_*", verb, name, define(loads ? Unit::BufferRead : Unit::BufferWrite, Space::Buffer));
  table.add("scratch_*_*", verb, name, define(loads ? Unit::FlatRead : Unit::FlatWrite, Space::Scratch));
  if (target().has(kCdna3Instructions) && loads && size <= 4 && !(placement & (kLowHalf | kHighHalf))) {
    Definition toLds = define(Unit::FlatRead, Space::Global);
    toLds.decode = decodeGlobalLoadToLds;
    table.add("global_load_lds_*", name, toLds);
  }
  table.add("ds_*_*", loads ? "read" : "write", ldsName, define(Unit::Lds, Space::Lds));
}

template <u32 Size>
void addLoad(Table& table, std::string_view name, std::string_view ldsName, u8 placement = kWhole) {
  addMove(table, Access::Read, name, ldsName, load<Size>, Size, placement);
}

template <u32 Size>
void addStore(Table& table, std::string_view name, std::string_view ldsName, u8 placement = kWhole) {
  addMove(table, Access::Write, name, ldsName, store<Size>, Size, placement);
}

template <u32 Size>
void addWords(Table& table, std::string_view name, std::string_view ldsName) {
  addLoad<Size>(table, name, ldsName);
  addStore<Size>(table, name, ldsName);
  if constexpr (Size <= 8) {
    for (const auto& [infix, elementsLog2] : {std::pair{"", 0}, {"st64", 6}}) {
      const u8 strideLog2 = __builtin_ctz(Size) + elementsLog2;
      const u32 form = bitCast<u32>(Form{Space::Lds, Size, kWhole, strideLog2});
      table.add("ds_read2*_*", infix, ldsName,
                {Unit::Lds, decodeMove<Access::Read>, moveTwo<Size, Access::Read>, form});
      table.add("ds_write2*_*", infix, ldsName,
                {Unit::Lds, decodeMove<Access::Write>, moveTwo<Size, Access::Write>, form});
    }
  }
}

}  // namespace

void addLoadsAndStores(Table& table) {
  addWords<4>(table, "dword", "b32");
  addWords<8>(table, "dwordx2", "b64");
  addWords<12>(table, "dwordx3", "b96");
  addWords<16>(table, "dwordx4", "b128");
  addLoad<1>(table, "ubyte", "u8");
  addLoad<1>(table, "sbyte", "i8", kSigned);
  addLoad<2>(table, "ushort", "u16");
  addLoad<2>(table, "sshort", "i16", kSigned);
  addLoad<1>(table, "ubyte_d16", "u8_d16", kLowHalf);
  addLoad<1>(table, "ubyte_d16_hi", "u8_d16_hi", kHighHalf);
  addLoad<1>(table, "sbyte_d16", "i8_d16", kSigned | kLowHalf);
  addLoad<1>(table, "sbyte_d16_hi", "i8_d16_hi", kSigned | kHighHalf);
  addLoad<2>(table, "short_d16", "u16_d16", kLowHalf);
  addLoad<2>(table, "short_d16_hi", "u16_d16_hi", kHighHalf);
  addStore<1>(table, "byte", "b8");
  addStore<2>(table, "short", "b16");
  addStore<1>(table, "byte_d16_hi", "b8_d16_hi", kHighHalf);
  addStore<2>(table, "short_d16_hi", "b16_d16_hi", kHighHalf);
}

}  // namespace vgpu
