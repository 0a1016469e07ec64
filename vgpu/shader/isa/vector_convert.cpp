// Vector conversions between number formats.
#include "shader/isa/bits.h"
#include "shader/isa/small_floats.h"
#include "shader/isa/vector_alu.h"

namespace vgpu {
namespace {

// Towards zero, saturating, and NaN gives 0.
template <class Integer>
Integer toInteger(f64 value) {
  return std::isnan(value) ? 0 : saturate<Integer>(value);
}

template <class Float, class Integer>
void addBothWays(Table& table, std::string_view floatType, std::string_view integerType) {
  const Definition toFloat = lanewise([](Integer a) { return static_cast<Float>(a); });
  const Definition fromFloat = lanewise([](Float a) { return toInteger<Integer>(a); });
  const bool halves = sizeof(Integer) == 2;
  table.add("v_cvt_*_*", floatType, integerType, halves ? onHalves(toFloat) : toFloat);
  table.add("v_cvt_*_*", integerType, floatType, halves ? onHalves(fromFloat) : fromFloat);
}

u32 packHalves(u16 low, u16 high) { return u32{high} << 16 | low; }

// The two upper bits of op_sel choose the byte of the destination that is replaced.
void decodeIntoByte(Instruction& instruction, Assembly& assembly) {
  assembly.takeFlag("op_sel");
  decodeVector(instruction, assembly);
  instruction.destination.width = 8;
  instruction.destination.shift = 8 * (assembly.encoding() >> 13 & 3);
  instruction.destination.preserve = true;
  instruction.execute = executeVector;
}

template <class Format>
void addByteFloat(Table& table, std::string_view type) {
  Definition atRandom = lanewise([](f32 a, u32 random) { return Format::fromFloatAtRandom(a, random); });
  atRandom.decode = decodeIntoByte;
  table.add("v_cvt_sr_*_f32", type, atRandom);
  table.add("v_cvt_f32_*", type, lanewise([](u32 a) { return Format::toFloat(a); }));
  table.add("v_cvt_pk_f32_*", type, lanewise([](u32 a) {
              return u64{bitsOf(Format::toFloat(a >> 8))} << 32 | bitsOf(Format::toFloat(a));
            }));
  table.add("v_cvt_pk_*_f32", type, lanewise([](f32 a, f32 b) -> u16 {
                                      return Format::fromFloat(b) << 8 | Format::fromFloat(a);
                                    }).with(kKeepsOtherHalf));
}

}  // namespace

void addVectorConversions(Table& table) {
  addBothWays<f32, u16>(table, "f16", "u16");
  addBothWays<f32, i16>(table, "f16", "i16");
  addBothWays<f32, u32>(table, "f32", "u32");
  addBothWays<f32, i32>(table, "f32", "i32");
  addBothWays<f64, u32>(table, "f64", "u32");
  addBothWays<f64, i32>(table, "f64", "i32");
  table.add("v_cvt_f32_f64", lanewise([](f64 a) { return static_cast<f32>(a); }));
  table.add("v_cvt_f64_f32", lanewise([](f32 a) { return f64{a}; }));

  // Fetching a half widens it, and writing one rounds it.
  Definition widen = lanewise([](f32 a) { return quieted(a); });
  Definition narrow = widen;
  widen.signature.sources[0] = Type::F16;
  narrow.signature.result = Type::F16;
  table.add("v_cvt_f32_f16", widen);
  table.add("v_cvt_f16_f32", narrow);

  const Definition fromByte = lanewise(
      [](u32 a, Parameter byte) { return static_cast<f32>(static_cast<i32>(a >> 8 * byte.value & 0xff)); });
  for (u32 byte = 0; byte < 4; byte++) {
    table.add("v_cvt_f32_ubyte*", std::to_string(byte), fromByte.withParameter(byte));
  }
  table.add("v_cvt_flr_i32_f32", lanewise([](f32 a) { return toInteger<i32>(std::floor(a)); }));
  table.add("v_cvt_rpi_i32_f32", lanewise([](f32 a) { return toInteger<i32>(std::floor(a + 0.5)); }));
  table.add("v_cvt_pkrtz_f16_f32", lanewise([](f32 a, f32 b) {
              return packHalves(_cvtss_sh(a, _MM_FROUND_TO_ZERO), _cvtss_sh(b, _MM_FROUND_TO_ZERO));
            }));
  table.add("v_cvt_pk_u16_u32",
            lanewise([](u32 a, u32 b) { return packHalves(saturate<u16>(a), saturate<u16>(b)); }));
  table.add("v_cvt_pk_i16_i32",
            lanewise([](i32 a, i32 b) { return packHalves(saturate<i16>(a), saturate<i16>(b)); }));
  if (!target().has(kCdna3Instructions)) return;
  addByteFloat<Fp8>(table, "fp8");
  addByteFloat<Bf8>(table, "bf8");
}

}  // namespace vgpu
