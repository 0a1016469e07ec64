// MFMA: D = A x B + C, for one or several blocks that are spread over the 64 lanes. It ignores EXEC and the
// float modes. Products are added in the order of k, each with one rounding; AMD states no order.
#include "shader/isa/small_floats.h"
#include "shader/isa/table.h"

namespace vgpu {
namespace {

enum class Element : u8 { F64, F32, Xf32, F16, Bf16, I8, Fp8, Bf8 };

// A definition's parameter.
struct Form {
  Element a;
  Element b;
  bool sparse;            // A holds two of every four elements, and the third source says which
  bool flushesDenormals;  // in A, B and D
};

Form formOf(const Instruction& instruction) { return bitCast<Form>(instruction.parameter); }

// A is Size x Depth, B is Depth x Size, and there are `Blocks` independent products.
template <u32 Size, u32 Depth, u32 Blocks>
struct Shape {
  static constexpr u32 kSize = Size;
  static constexpr u32 kDepth = Depth;
  static constexpr u32 kBlocks = Blocks;
  static constexpr u32 kInputsPerLane = Size * Depth * Blocks / kLanes;
  static constexpr u32 kResultsPerLane = Size * Size * Blocks / kLanes;

  // These places count through all lanes of a lane's first element, then of its second, and so on.
  // A row of B, or a column of A, lies in consecutive lanes from here.
  static constexpr u32 input(u32 block, u32 k) {
    return k % kInputsPerLane * kLanes + (k / kInputsPerLane * Blocks + block) * Size;
  }

  // So does a row of C or D. A lane holds `height` consecutive rows.
  static constexpr u32 result(u32 block, u32 row, u32 height) {
    const u32 band = row / height;
    const u32 index = Size == 4 ? band * Blocks + block : block * (Size / height) + band;
    const u32 bandsAcross = kLanes / Size;
    return (index / bandsAcross * height + row % height) * kLanes + index % bandsAcross * Size;
  }
};

// Part of a row, in one of the host's vector registers.
struct EightFloats {
  static constexpr u32 kWidth = 8;
  static __m256 load(const f32* from) { return _mm256_loadu_ps(from); }
  static void store(f32* to, __m256 value) { _mm256_storeu_ps(to, value); }
  static __m256 addProduct(__m256 sum, f32 a, __m256 b) { return _mm256_fmadd_ps(_mm256_set1_ps(a), b, sum); }
};

struct FourFloats {
  static constexpr u32 kWidth = 4;
  static __m128 load(const f32* from) { return _mm_loadu_ps(from); }
  static void store(f32* to, __m128 value) { _mm_storeu_ps(to, value); }
  static __m128 addProduct(__m128 sum, f32 a, __m128 b) { return _mm_fmadd_ps(_mm_set1_ps(a), b, sum); }
};

struct FourDoubles {
  static constexpr u32 kWidth = 4;
  static __m256d load(const f64* from) { return _mm256_loadu_pd(from); }
  static void store(f64* to, __m256d value) { _mm256_storeu_pd(to, value); }
  static __m256d addProduct(__m256d sum, f64 a, __m256d b) {
    return _mm256_fmadd_pd(_mm256_set1_pd(a), b, sum);
  }
};

// Several rows at a time, so that the host has independent sums to work on.
template <class Shape, class T>
void addProducts(const T* a, const T* b, T* sums) {
  using Floats = std::conditional_t<Shape::kSize == 4, FourFloats, EightFloats>;
  using Vector = std::conditional_t<sizeof(T) == 8, FourDoubles, Floats>;
  constexpr u32 kHeight = sizeof(T) == 8 ? 1 : 4;
  constexpr u32 kRows = std::min(Shape::kSize, 8u);
  for (u32 block = 0; block < Shape::kBlocks; block++) {
    for (u32 row = 0; row < Shape::kSize; row += kRows) {
      for (u32 column = 0; column < Shape::kSize; column += Vector::kWidth) {
        const auto place = [&](u32 n) { return sums + Shape::result(block, row + n, kHeight) + column; };
        decltype(Vector::load(sums)) rows[kRows];
#pragma GCC unroll 8
        for (u32 n = 0; n < kRows; n++) rows[n] = Vector::load(place(n));
        for (u32 k = 0; k < Shape::kDepth; k++) {
          const T* factors = a + Shape::input(block, k) + row;
          const auto part = Vector::load(b + Shape::input(block, k) + column);
#pragma GCC unroll 8
          for (u32 n = 0; n < kRows; n++) rows[n] = Vector::addProduct(rows[n], factors[n], part);
        }
#pragma GCC unroll 8
        for (u32 n = 0; n < kRows; n++) Vector::store(place(n), rows[n]);
      }
    }
  }
}

template <u32 Bits, class Convert>
void unpack(const u32* registers, u32 count, f32* to, Convert convert) {
  for (u32 n = 0; n < count; n++, to += kLanes) {
    const u32* words = registers + n * Bits / 32 * kLanes;
    const u32 shift = n * Bits % 32;
    VGPU_INDEPENDENT_LANES
    for (u32 lane = 0; lane < kLanes; lane++) to[lane] = convert(words[lane] >> shift);
  }
}

// Without a call for each lane, which the host's own conversion would be.
f32 widenHalf(u32 bits, bool flush) {
  const u32 magnitude = (bits & 0x7fff) << 13;
  const u32 finite = bitsOf(bitCast<f32>(magnitude) * 0x1p112f);
  const u32 wide = magnitude >= 0x1fu << 23 ? magnitude | 0x7f800000 : finite;
  return bitCast<f32>((flush && magnitude < 1u << 23 ? 0 : wide) | (bits & 0x8000) << 16);
}

// The first `count` elements of each lane, as floats. Those hold bytes, and sums of their products, exactly.
void readInputs(const u32* from, Element element, bool flush, u32 count, f32* to) {
  switch (element) {
    case Element::Xf32: return unpack<32>(from, count, to, [](u32 x) { return bitCast<f32>(x & ~0x1fffu); });
    case Element::F16: return unpack<16>(from, count, to, [=](u32 x) { return widenHalf(x, flush); });
    case Element::Bf16:
      return unpack<16>(from, count, to,
                        [=](u32 x) { return flush ? flushed(bfloatToFloat(x)) : bfloatToFloat(x); });
    case Element::I8:
      return unpack<8>(from, count, to,
                       [](u32 x) { return static_cast<f32>(static_cast<i32>(x << 24) >> 24); });
    case Element::Fp8: return unpack<8>(from, count, to, [](u32 x) { return Fp8::toFloat(x); });
    case Element::Bf8: return unpack<8>(from, count, to, [](u32 x) { return Bf8::toFloat(x); });
    default: memcpy(to, from, count * kLanes * sizeof(f32));
  }
}

// The index register has two bits for each stored element, in several sets of which `abid` chooses one.
void readSparseInputs(const Wave& wave, const Instruction& instruction, u32 count, f32* to) {
  const u32 stored = count / 2;
  f32 values[8 * kLanes];
  readInputs(wave.v[instruction.sources[0].index], formOf(instruction).a, false, stored, values);
  const MatrixRouting& routing = instruction.routing;
  const u32 firstBit = routing.groupLog2 == 0 ? routing.source * 2 * stored % 32 : 0;
  const u32* indexes = wave.v[instruction.sources[3].index];
  std::fill_n(to, count * kLanes, 0);
  for (u32 n = 0; n < stored; n++) {
    for (u32 lane = 0; lane < kLanes; lane++) {
      const u32 k = n / 2 * 4 + (indexes[lane] >> (firstBit + 2 * n) & 3);
      to[k * kLanes + lane] += values[n * kLanes + lane];
    }
  }
}

template <class SourceLane>
void moveLanes(f32* values, u32 count, SourceLane sourceLane) {
  for (; count > 0; count--, values += kLanes) {
    f32 old[kLanes];
    memcpy(old, values, sizeof old);
    for (u32 lane = 0; lane < kLanes; lane++) values[lane] = old[sourceLane(lane)];
  }
}

// One block of A serves a group of blocks, and B's lanes are broadcast or rotated.
void route(const MatrixRouting& routing, u32 size, u32 count, f32* a, f32* b) {
  if (routing.groupLog2 != 0) {
    const u32 group = (size << routing.groupLog2) - 1;
    moveLanes(a, count,
              [&](u32 lane) { return ((lane & ~group) + routing.source * size + lane % size) % kLanes; });
  }
  if (const u32 pattern = routing.lanePattern) {
    moveLanes(b, count, [=](u32 lane) {
      return pattern < 3    ? lane % 32 + 32 * (pattern - 1)
             : pattern == 3 ? (lane + 16) % kLanes
                            : lane % 16 + 16 * (pattern - 4);
    });
  }
}

// Puts C where D goes, and returns that place.
u32* startSums(Wave& wave, const Instruction& instruction) {
  const Operand& c = instruction.sources[2];
  u32* d = wave.v[instruction.destination.index];
  const u32 count = instruction.destination.count;
  if (c.kind != Operand::Kind::Vector) {
    for (u32 n = 0; n < count; n++)
      broadcast(d + n * kLanes, isWide(c.type) && n % 2 ? c.constant >> 32 : c.constant);
  } else if (c.index != instruction.destination.index) {
    memmove(d, wave.v[c.index], count * sizeof wave.v[0]);
  }
  return d;
}

template <class Shape>
void multiply(Wave& wave, const Instruction& instruction) {
  constexpr u32 kInputs = Shape::kInputsPerLane;
  constexpr u32 kResults = Shape::kResultsPerLane * kLanes;
  const Form form = formOf(instruction);
  alignas(32) f32 a[kInputs * kLanes];
  alignas(32) f32 b[kInputs * kLanes];
  readInputs(wave.v[instruction.sources[1].index], form.b, form.flushesDenormals, kInputs, b);
  if (form.sparse) {
    readSparseInputs(wave, instruction, kInputs, a);
  } else {
    readInputs(wave.v[instruction.sources[0].index], form.a, form.flushesDenormals, kInputs, a);
    route(instruction.routing, Shape::kSize, kInputs, a, b);
  }
  u32* d = startSums(wave, instruction);
  if (form.a == Element::I8) {
    alignas(32) f32 sums[kResults] = {};
    addProducts<Shape>(a, b, sums);
    for (u32 n = 0; n < kResults; n++) d[n] += static_cast<i32>(sums[n]);
    return;
  }
  addProducts<Shape>(a, b, reinterpret_cast<f32*>(d));
  if (!form.flushesDenormals) return;
  for (u32 n = 0; n < kResults; n++) d[n] = d[n] & 0x7f800000 ? d[n] : d[n] & 0x80000000;
}

void readDoubles(const u32* registers, bool negate, u32 count, f64* to) {
  const u64 sign = u64{negate} << 63;
  for (; count > 0; count--, registers += 2 * kLanes, to += kLanes) {
    for (u32 lane = 0; lane < kLanes; lane++) to[lane] = bitCast<f64>(readPair(registers, lane) ^ sign);
  }
}

template <class Shape>
void multiplyDoubles(Wave& wave, const Instruction& instruction) {
  const Operand* sources = instruction.sources;
  alignas(32) f64 a[kLanes];
  alignas(32) f64 b[kLanes];
  alignas(32) f64 sums[Shape::kResultsPerLane * kLanes];
  readDoubles(wave.v[sources[0].index], sources[0].negate, 1, a);
  readDoubles(wave.v[sources[1].index], sources[1].negate, 1, b);
  u32* d = startSums(wave, instruction);
  readDoubles(d, sources[2].negate, Shape::kResultsPerLane, sums);
  addProducts<Shape>(a, b, sums);
  for (u32 n = 0; n < Shape::kResultsPerLane; n++, d += 2 * kLanes) {
    for (u32 lane = 0; lane < kLanes; lane++) writePair(d, lane, bitsOf(sums[n * kLanes + lane]));
  }
}

// C is always the third source. A sparse instruction adds to its destination, and has its indexes fourth.
void decodeMatrix(Instruction& instruction, Assembly& assembly) {
  const Form form = formOf(instruction);
  const Type type = form.a == Element::F64 ? Type::F64 : Type::F32;
  Operand* sources = instruction.sources;
  instruction.destination = assembly.takeOperand(type);
  sources[0] = assembly.takeOperand(type);
  sources[1] = assembly.takeOperand(type);
  sources[2] = instruction.destination;
  sources[form.sparse ? 3 : 2] = assembly.takeOperand(type);
  if (sources[0].kind != Operand::Kind::Vector || sources[1].kind != Operand::Kind::Vector ||
      sources[2].kind == Operand::Kind::Scalar) {
    refuseInstruction("unknown operand: a matrix that is not in vector registers");
  }
  if (type == Type::F64) {
    const u32 negated = assembly.takeList("neg").value_or(0);
    for (u32 n = 0; n < 3; n++) sources[n].negate = negated >> n & 1;
    return;
  }
  instruction.routing.groupLog2 = assembly.takeNumber("cbsz").value_or(0);
  instruction.routing.source = assembly.takeNumber("abid").value_or(0);
  instruction.routing.lanePattern = assembly.takeNumber("blgp").value_or(0);
}

// Names the instructions as the target spells them.
class MatrixFamily {
 public:
  MatrixFamily(Table& table, std::string type, Element a, Element b)
      : table_(table), type_(std::move(type)), a_(a), b_(b) {}
  MatrixFamily(Table& table, std::string type, Element both)
      : MatrixFamily(table, std::move(type), both, both) {}

  // Hazards depend on `passes`, the number of four-cycle steps that the instruction takes.
  template <u32 Size, u32 Depth, u32 Blocks = 1>
  void add(u8 passes, bool sparse = false) {
    define(Size, Depth, Blocks, passes, sparse, multiply<Shape<Size, Depth, Blocks>>);
  }

  template <u32 Size, u32 Blocks>
  void addDoubles(u8 passes) {
    define(Size, 4, Blocks, passes, false, multiplyDoubles<Shape<Size, 4, Blocks>>);
  }

  // The three shapes with several blocks, in which a lane holds a whole row of A.
  template <u32 Depth>
  void addBlocked() {
    add<32, Depth, 2>(16);
    add<16, Depth, 4>(8);
    add<4, Depth, 16>(2);
  }

  // The two shapes with one block. `passes` is that of the smaller.
  template <u32 PerLane>
  void addWhole(u8 passes, bool sparse = false) {
    add<32, 2 * PerLane>(2 * passes, sparse);
    add<16, 4 * PerLane>(passes, sparse);
  }

 private:
  void define(u32 size, u32 depth, u32 blocks, u8 passes, bool sparse, Execute execute) {
    using std::to_string;
    const bool cdna3 = target().has(kCdna3Matrices);
    const std::string result = a_ == Element::F64 ? "f64_" : a_ == Element::I8 ? "i32_" : "f32_";
    const std::string shape = to_string(size) + "x" + to_string(size) + "x" + to_string(depth);
    const std::string infix = !cdna3 ? "" : blocks > 1 ? "_" + to_string(blocks) + "b_" : "_";
    const bool flushes = !cdna3 && (a_ == Element::F16 || a_ == Element::Bf16);
    Definition definition{Unit::VectorAlu, decodeMatrix, execute,
                          bitCast<u32>(Form{a_, b_, sparse, flushes})};
    definition.matrixPasses = passes;
    definition.matrixUnit = a_ == Element::F64            ? MatrixUnit::Double
                            : cdna3 && a_ == Element::F32 ? MatrixUnit::Single
                                                          : MatrixUnit::Narrow;
    table_.add((sparse ? "v_smfmac_" : "v_mfma_") + result + shape + infix + type_, definition);
  }

  Table& table_;
  std::string type_;
  Element a_;
  Element b_;
};

void addCdna2Matrices(Table& table) {
  MatrixFamily(table, "f16", Element::F16).addWhole<4>(8);
  MatrixFamily(table, "i8", Element::I8).addWhole<4>(8);
  MatrixFamily bfloats(table, "bf16_1k", Element::Bf16);
  bfloats.addBlocked<4>();
  bfloats.addWhole<4>(8);
  MatrixFamily olderBfloats(table, "bf16", Element::Bf16);
  olderBfloats.addBlocked<2>();
  olderBfloats.addWhole<2>(8);
}

template <u32 PerLane>
void addDenseAndSparse(MatrixFamily family) {
  family.addWhole<PerLane>(4);
  family.addWhole<2 * PerLane>(4, true);
}

void addCdna3Matrices(Table& table) {
  MatrixFamily(table, "xf32", Element::Xf32).addWhole<2>(4);
  MatrixFamily(table, "bf16", Element::Bf16).addBlocked<4>();
  addDenseAndSparse<4>({table, "f16", Element::F16});
  addDenseAndSparse<4>({table, "bf16", Element::Bf16});
  addDenseAndSparse<8>({table, "i8", Element::I8});
  addDenseAndSparse<8>({table, "fp8_fp8", Element::Fp8, Element::Fp8});
  addDenseAndSparse<8>({table, "fp8_bf8", Element::Fp8, Element::Bf8});
  addDenseAndSparse<8>({table, "bf8_fp8", Element::Bf8, Element::Fp8});
  addDenseAndSparse<8>({table, "bf8_bf8", Element::Bf8, Element::Bf8});
}

}  // namespace

void addMatrices(Table& table) {
  if (!target().has(kCdna2Matrices) && !target().has(kCdna3Matrices)) return;
  MatrixFamily singles(table, "f32", Element::F32);
  singles.addBlocked<1>();
  singles.addWhole<1>(8);
  MatrixFamily doubles(table, "f64", Element::F64);
  doubles.addDoubles<16, 1>(8);
  doubles.addDoubles<4, 4>(4);
  MatrixFamily(table, "f16", Element::F16).addBlocked<4>();
  MatrixFamily(table, "i8", Element::I8).addBlocked<4>();
  target().has(kCdna3Matrices) ? addCdna3Matrices(table) : addCdna2Matrices(table);
}

}  // namespace vgpu
