// Atomic operations on memory and LDS, which are atomic for the host and for other queues as well.
#include "shader/isa/addressing.h"
#include "shader/isa/scalar_memory.h"
#include "shader/isa/small_floats.h"

namespace vgpu {
namespace {

enum class Update : u8 {
  Swap,
  CompareSwap,
  Add,
  Subtract,
  ReverseSubtract,
  SignedMin,
  UnsignedMin,
  SignedMax,
  UnsignedMax,
  And,
  Or,
  Xor,
  Increment,
  Decrement,
  FloatAdd,
  FloatMin,
  FloatMax,
  PackedHalfAdd,
  PackedBfloatAdd,
};

// A definition's parameter.
struct Form {
  Space space;
  Update update;
  u8 size;
  bool returns;  // known from the name for LDS; elsewhere glc or sc0 says so
};

Form formOf(const Instruction& instruction) { return bitCast<Form>(instruction.parameter); }

u32 addHalves(u32 a, u32 b) {
  const auto sum = [](u16 x, u16 y) -> u32 {
    return _cvtss_sh(halfToFloat(x) + halfToFloat(y), _MM_FROUND_TO_NEAREST_INT);
  };
  return sum(a, b) | sum(a >> 16, b >> 16) << 16;
}

u32 addBfloats(u32 a, u32 b) {
  const auto sum = [](u16 x, u16 y) -> u32 { return floatToBfloat(bfloatToFloat(x) + bfloatToFloat(y)); };
  return sum(a, b) | sum(a >> 16, b >> 16) << 16;
}

template <class T>
struct Request {
  Update update;
  T data;
  T expected;
  bool flushDenormals;
};

template <class T>
T updated(T old, const Request<T>& request) {
  using Signed = std::make_signed_t<T>;
  using Float = std::conditional_t<sizeof(T) == 8, f64, f32>;
  const T data = request.data;
  const auto real = [&](auto value) {
    return request.flushDenormals ? flushed(bitCast<Float>(value)) : bitCast<Float>(value);
  };
  switch (request.update) {
    case Update::Swap: return data;
    case Update::CompareSwap: return old == request.expected ? data : old;
    case Update::Add: return old + data;
    case Update::Subtract: return old - data;
    case Update::ReverseSubtract: return data - old;
    case Update::SignedMin: return std::min<Signed>(old, data);
    case Update::UnsignedMin: return std::min(old, data);
    case Update::SignedMax: return std::max<Signed>(old, data);
    case Update::UnsignedMax: return std::max(old, data);
    case Update::And: return old & data;
    case Update::Or: return old | data;
    case Update::Xor: return old ^ data;
    case Update::Increment: return old >= data ? 0 : old + 1;
    case Update::Decrement: return old == 0 || old > data ? data : old - 1;
    case Update::FloatAdd: return bitsOf(real(real(old) + real(data)));
    case Update::FloatMin: return bitsOf(minimum(real(old), real(data)));
    case Update::FloatMax: return bitsOf(maximum(real(old), real(data)));
    case Update::PackedHalfAdd: return addHalves(old, data);
    case Update::PackedBfloatAdd: return addBfloats(old, data);
  }
  __builtin_unreachable();
}

// Returns the old value. One thread runs all the waves of a group, so LDS needs no locked instruction.
template <class T>
T apply(u8* place, const Request<T>& request, bool shared) {
  if (reinterpret_cast<uintptr_t>(place) % sizeof(T) != 0) refuseAccess("misaligned atomic access");
  T* value = reinterpret_cast<T*>(place);
  T old = __atomic_load_n(value, __ATOMIC_RELAXED);
  if (!shared) {
    *value = updated(old, request);
    return old;
  }
  while (!__atomic_compare_exchange_n(value, &old, updated(old, request), true, __ATOMIC_SEQ_CST,
                                      __ATOMIC_RELAXED)) {
  }
  return old;
}

// Single-precision addition in global memory always flushes, except on RDNA3. LDS follows the wave's mode.
bool flushesDenormals(const Wave& wave, Form form) {
  if (form.space != Space::Lds) return form.size == 4 && !target().has(kRdna3Instructions);
  return form.size == 4 && (wave.mode >> 4 & 3) == 0;
}

template <class T>
void executeVectorAtomic(Wave& wave, const Instruction& instruction) {
  if (wave.exec() == 0) return;
  const Form form = formOf(instruction);
  const bool shared = form.space != Space::Lds;
  Places places;
  locate(wave, instruction, form.space, instruction.offsets[0], sizeof(T), Access::Write, places);
  forEachLane(places.split, [&](u32 lane) {
    if (places.bytesInRange[lane] == sizeof(T)) refuseAccess("misaligned atomic access");
  });
  // A comparison has its second value in the next registers, except in LDS, which takes another operand.
  const u32 data = instruction.sources[kData].index;
  const u32 expected = form.update != Update::CompareSwap ? data
                       : shared                           ? data + sizeof(T) / 4
                                                          : instruction.sources[kSecondData].index;
  const auto operand = [&](u32 index, u32 lane) -> T {
    const u32* registers = wave.v[index];
    return sizeof(T) == 8 ? readPair(registers, lane) : registers[lane];
  };
  const bool flush = flushesDenormals(wave, form);
  forEachLane(wave.exec(), [&](u32 lane) {
    const Request<T> request{form.update, operand(data, lane), operand(expected, lane), flush};
    const T old = apply(places.at(lane, sizeof(T)), request, shared);
    if (!instruction.destination.present()) return;
    u32* registers = wave.v[instruction.destination.index];
    if (sizeof(T) == 8)
      writePair(registers, lane, old);
    else
      registers[lane] = old;
  });
  wave.context->activity.wrote |= shared;
  if (instruction.coherent) wave.notePoll();
}

void decodeVectorAtomic(Instruction& instruction, Assembly& assembly) {
  const Form form = formOf(instruction);
  const bool compares = form.update == Update::CompareSwap;
  const bool lds = form.space == Space::Lds;
  instruction.coherent = assembly.takeFlag("glc") || assembly.takeFlag("sc0");
  decodeAccess(instruction, assembly, form.space, form.returns || instruction.coherent,
               lds && compares ? 2 : 1);
  instruction.destination.count = form.size / 4;
  // Before RDNA3, the value to compare with comes first.
  if (lds && compares && !target().has(kRdna3Instructions))
    std::swap(instruction.sources[kData], instruction.sources[kSecondData]);
}

void decodeScalarAtomic(Instruction& instruction, Assembly& assembly) {
  decodeScalarStore(instruction, assembly);
  if (!instruction.coherent) return;
  instruction.destination = instruction.sources[kData];
  instruction.destination.count = formOf(instruction).size / 4;
}

template <class T>
void executeScalarAtomic(Wave& wave, const Instruction& instruction) {
  u32* registers = &wave.s[instruction.sources[kData].index];
  Request<T> request{formOf(instruction).update, 0, 0, false};
  memcpy(&request.data, registers, sizeof(T));
  if (request.update == Update::CompareSwap) memcpy(&request.expected, registers + sizeof(T) / 4, sizeof(T));
  u8* place = wave.context->memory.translate(scalarAddress(wave, instruction), sizeof(T), Access::Write);
  if (place == nullptr) refuseAccess("misaligned atomic access");
  const T old = apply(place, request, true);
  if (!instruction.coherent) return;
  memcpy(registers, &old, sizeof old);
  wave.notePoll();
}

Definition vectorAtomic(Space space, Update update, u8 size, bool returns = false) {
  return {space == Space::Lds      ? Unit::Lds
          : space == Space::Buffer ? Unit::BufferWrite
                                   : Unit::FlatWrite,
          decodeVectorAtomic, size == 8 ? executeVectorAtomic<u64> : executeVectorAtomic<u32>,
          bitCast<u32>(Form{space, update, size, returns})};
}

struct Names {
  Update update;
  const char* memory;  // null if LDS alone has it
  const char* lds;
  char ldsType;
};

constexpr Names kIntegerAtomics[] = {
    {Update::Swap, "swap", "wrxchg", 'b'},   {Update::CompareSwap, "cmpswap", "cmpst", 'b'},
    {Update::Add, "add", "add", 'u'},        {Update::Subtract, "sub", "sub", 'u'},
    {Update::SignedMin, "smin", "min", 'i'}, {Update::UnsignedMin, "umin", "min", 'u'},
    {Update::SignedMax, "smax", "max", 'i'}, {Update::UnsignedMax, "umax", "max", 'u'},
    {Update::And, "and", "and", 'b'},        {Update::Or, "or", "or", 'b'},
    {Update::Xor, "xor", "xor", 'b'},        {Update::Increment, "inc", "inc", 'u'},
    {Update::Decrement, "dec", "dec", 'u'},  {Update::ReverseSubtract, nullptr, "rsub", 'u'}};

constexpr Names kFloatAtomics[] = {{Update::FloatAdd, "add", "add", 'f'},
                                   {Update::FloatMin, "min", "min", 'f'},
                                   {Update::FloatMax, "max", "max", 'f'}};

void addLdsAtomic(Table& table, const Names& names, u8 size) {
  const std::string type = names.ldsType + std::to_string(8 * size);
  table.add("ds_*_rtn_*", names.lds, type, vectorAtomic(Space::Lds, names.update, size, true));
  if (names.update != Update::Swap)
    table.add("ds_*_*", names.lds, type, vectorAtomic(Space::Lds, names.update, size));
}

void addMemoryAtomic(Table& table, const Names& names, std::string_view suffix, u8 size) {
  table.add("flat_atomic_**", names.memory, suffix, vectorAtomic(Space::Flat, names.update, size));
  table.add("global_atomic_**", names.memory, suffix, vectorAtomic(Space::Global, names.update, size));
  table.add("buffer_atomic_**", names.memory, suffix, vectorAtomic(Space::Buffer, names.update, size));
}

void addNarrowFloatAdditions(Table& table) {
  const bool cdna3 = target().has(kCdna3Instructions);
  for (const auto& [name, update] :
       {std::pair{"add_f32", Update::FloatAdd}, {"pk_add_f16", Update::PackedHalfAdd}}) {
    table.add("global_atomic_*", name, vectorAtomic(Space::Global, update, 4));
    table.add("buffer_atomic_*", name, vectorAtomic(Space::Buffer, update, 4));
    if (cdna3) table.add("flat_atomic_*", name, vectorAtomic(Space::Flat, update, 4));
  }
  if (!cdna3) return;
  table.add("global_atomic_pk_add_bf16", vectorAtomic(Space::Global, Update::PackedBfloatAdd, 4));
  table.add("flat_atomic_pk_add_bf16", vectorAtomic(Space::Flat, Update::PackedBfloatAdd, 4));
  for (const auto& [type, update] :
       {std::pair{"f16", Update::PackedHalfAdd}, {"bf16", Update::PackedBfloatAdd}}) {
    table.add("ds_pk_add_*", type, vectorAtomic(Space::Lds, update, 4));
    table.add("ds_pk_add_rtn_*", type, vectorAtomic(Space::Lds, update, 4, true));
  }
}

}  // namespace

void addAtomics(Table& table) {
  for (const u8 size : {4, 8}) {
    const std::string_view suffix = size == 8 ? "_x2" : "";
    for (const Names& names : kIntegerAtomics) {
      addLdsAtomic(table, names, size);
      if (names.memory == nullptr) continue;
      addMemoryAtomic(table, names, suffix, size);
      table.add("s_atomic_**", names.memory, suffix,
                {Unit::ScalarMemory, decodeScalarAtomic,
                 size == 8 ? executeScalarAtomic<u64> : executeScalarAtomic<u32>,
                 bitCast<u32>(Form{Space::Global, names.update, size, false})});
    }
    for (const Names& names : kFloatAtomics) addLdsAtomic(table, names, size);
  }
  for (const Names& names : kFloatAtomics) addMemoryAtomic(table, names, "_f64", 8);
  if (!target().has(kRdna3Instructions)) return addNarrowFloatAdditions(table);
  for (const Names& names : kFloatAtomics) addMemoryAtomic(table, names, "_f32", 4);
}

}  // namespace vgpu
