// The vector arithmetic that only RDNA3 has.
#include "shader/isa/vector_alu.h"

#include "shader/isa/bits.h"
#include "shader/isa/small_floats.h"
#include "shader/rdna/rdna.h"

namespace vgpu::rdna {
namespace {

void addHalfWords(Table& table) {
  table.add("v_mov_b16", lanewise([](u16 a) { return a; }));
  table.add("v_not_b16", lanewise([](u16 a) -> u16 { return ~a; }));
  table.add("v_and_b16", lanewise([](u16 a, u16 b) -> u16 { return a & b; }));
  table.add("v_or_b16", lanewise([](u16 a, u16 b) -> u16 { return a | b; }));
  table.add("v_xor_b16", lanewise([](u16 a, u16 b) -> u16 { return a ^ b; }));
  table.add("v_cndmask_b16", lanewise([](u16 a, u16 b, Flag second) { return second.set ? b : a; }));
  table.add("v_cvt_u32_u16", lanewise([](u16 a) { return u32{a}; }));
  table.add("v_cvt_i32_i16", lanewise([](i16 a) { return i32{a}; }));

  const Definition fma = *table.find("v_fma_f16");
  for (const char* name : {"v_fmamk_f16", "v_fmaak_f16"}) table.add(name, fma);
  table.add("v_fmac_f16", fma.with(kAccumulates));
  table.add("v_pk_fmac_f16", table.find("v_pk_fma_f16")->with(kAccumulates));
}

template <class T>
void addBounds(Table& table, std::string_view type) {
  table.add("v_maxmin_*", type, lanewise([](T a, T b, T c) { return std::min(std::max(a, b), c); }));
  table.add("v_minmax_*", type, lanewise([](T a, T b, T c) { return std::max(std::min(a, b), c); }));
}

template <class Half>
Definition packedConversion() {
  return lanewise([](f32 a, f32 b) {
    const auto convert = [](f32 x) -> u32 { return static_cast<u16>(std::isnan(x) ? 0 : saturate<Half>(x)); };
    return convert(b) << 16 | convert(a);
  });
}

void addFloats(Table& table) {
  const std::pair<const char*, Definition> bounds[] = {
      {"maxmin", lanewise([](f32 a, f32 b, f32 c) { return minimum(maximum(a, b), c); })},
      {"minmax", lanewise([](f32 a, f32 b, f32 c) { return maximum(minimum(a, b), c); })}};
  for (const auto& [name, definition] : bounds) {
    table.add("v_*_f32", name, definition);
    table.add("v_*_f16", name, onHalves(definition));
  }
  const Definition fma =
      lanewise([](f32 a, f32 b, f32 c) { return a == 0 || b == 0 ? c + 0 : std::fma(a, b, c); });
  table.add("v_fma_dx9_zero_f32", fma);
  table.add("v_fmac_dx9_zero_f32", fma.with(kAccumulates));
  table.add("v_cvt_pk_u16_f32", packedConversion<u16>());
  table.add("v_cvt_pk_i16_f32", packedConversion<i16>());
}

void addFloatDotProducts(Table& table) {
  table.add("v_dot2_f16_f16",
            onHalves(lanewise([](u32 a, u32 b, f32 c) { return dotOfPairs<halfToFloat>(a, b, c); })));
  table.add("v_dot2_f32_bf16", lanewise([](u32 a, u32 b, f32 c) {
                                 return dotOfPairs<bfloatToFloat>(a, b, c);
                               }).with(kFlushesDenormals));
  table.add("v_dot2_bf16_bf16", lanewise([](u32 a, u32 b, u16 c) {
              return floatToBfloat(dotOfPairs<bfloatToFloat>(a, b, bfloatToFloat(c)));
            }));
}

// Bit n of `signs` says whether the elements of source n are signed.
template <u32 Width>
i32 dotOfIntegers(u32 a, u32 b, u32 signs) {
  const auto element = [](u32 word, u32 isSigned) {
    const i32 bias = (isSigned & 1) << (Width - 1);
    return static_cast<i32>((word & ((1 << Width) - 1)) ^ bias) - bias;
  };
  i32 sum = 0;
#pragma GCC unroll 8
  for (u32 at = 0; at < 32; at += Width) sum += element(a >> at, signs) * element(b >> at, signs >> 1);
  return sum;
}

void decodeSigns(Instruction& instruction, Assembly& assembly) {
  instruction.parameter = assembly.takeList("neg_lo").value_or(0);
  decodeVector(instruction, assembly);
}

template <u32 Width>
Definition integerDotProduct() {
  Definition definition =
      withSaturation(lanewise([](u32 a, u32 b, u32 c, Parameter signs) {
                       return c + dotOfIntegers<Width>(a, b, signs.value);
                     }),
                     lanewise([](u32 a, u32 b, i32 c, Parameter signs) {
                       return saturate<i32>(i64{c} + dotOfIntegers<Width>(a, b, signs.value));
                     }));
  definition.decode = decodeSigns;
  return definition;
}

}  // namespace

void addVectorAlu(Table& table) {
  addHalfWords(table);
  addBounds<u32>(table, "u32");
  addBounds<i32>(table, "i32");
  addFloats(table);
  addFloatDotProducts(table);
  table.add("v_xor3_b32", lanewise([](u32 a, u32 b, u32 c) { return a ^ b ^ c; }));
  table.add("v_dot4_i32_iu8", integerDotProduct<8>());
  table.add("v_dot8_i32_iu4", integerDotProduct<4>());
}

}  // namespace vgpu::rdna
