// What happens around the loop of a vector operation: fetching sources, modifiers, float modes and EXEC.
#include "shader/isa/floats.h"
#include "shader/isa/vector_alu.h"
#include "shader/launch.h"

namespace vgpu {
namespace {

using Kind = Operand::Kind;

constexpr u32 kModeThatMatters = kModeRounding | kModeDenormals | kModeIeee | kModeIndexing;
constexpr u32 kUsualMode = kModeDenormals | kModeIeee;
constexpr u32 kKeepInputDenormals = 1;
constexpr u32 kKeepOutputDenormals = 2;
constexpr u32 kDestinationSlot = 3;

template <class Change>
[[gnu::always_inline]] inline const u32* mapLanes(const u32* from, u32* to, Change change) {
  VGPU_INDEPENDENT_LANES
  for (u32 lane = 0; lane < kLanes; lane++) to[lane] = change(from[lane]);
  return to;
}

template <class T, class Change>
[[gnu::always_inline]] inline void mapFloats(const u32* from, u32* to, Change change) {
  VGPU_INDEPENDENT_LANES
  for (u32 lane = 0; lane < kLanes; lane++) writeLane(to, lane, change(readLane<T>(from, lane, 0)));
}

// For a type that is computed in single or double precision.
template <class Change>
const u32* mapFloats(Type type, const u32* from, u32* to, Change change) {
  type == Type::F64 ? mapFloats<f64>(from, to, change) : mapFloats<f32>(from, to, change);
  return to;
}

[[gnu::always_inline]] inline const u32* fetch(const Wave& wave, const Operand& operand, u32* buffer) {
  if (operand.kind == Kind::Vector) return wave.v[operand.index];
  if (operand.type == Type::Mask) {
    expandMask(buffer, wave.doubleWord(operand));
  } else {
    broadcast(buffer, wave.word(operand));
    if (isWide(operand.type)) broadcast(buffer + kLanes, wave.doubleWord(operand) >> 32);
  }
  return buffer;
}

[[gnu::always_inline]] inline void commit(u32* to, const u32* from, Type type, u64 lanes) {
  copyLanes(to, from, lanes);
  if (isWide(type)) copyLanes(to + kLanes, from + kLanes, lanes);
}

// Between s_set_gpr_idx_on and _off, M0 moves the registers of some operands.
Operand indexed(const Wave& wave, Operand operand, u32 slot) {
  if (!(wave.mode & kModeIndexing) || operand.kind != Kind::Vector || !(wave.s[kM0] >> (12 + slot) & 1)) {
    return operand;
  }
  const RegisterCounts& counts = wave.context->launch.registers;
  const u32 end = operand.index < kFirstAccumulator ? counts.vector : kFirstAccumulator + counts.accumulator;
  operand.index += wave.s[kM0] & 0xff;
  if (operand.index + u32{isWide(operand.type)} >= end) refuseInstruction("register index out of range");
  return operand;
}

bool keepsDenormals(const Wave& wave, const Instruction& instruction, Type type, u32 direction) {
  if (type != Type::F32) return wave.mode >> 6 & direction;
  return (wave.mode >> 4 & direction) && !(instruction.definition->traits & kFlushesDenormals);
}

const u32* flushDenormals(Type type, const u32* from, u32* to) {
  if (type == Type::F16)
    return mapLanes(from, to, [](u32 half) { return half & 0x7c00 ? half : half & 0x8000; });
  return mapFloats(type, from, to, [](auto value) { return flushed(value); });
}

// A signalling NaN stays one, which the host's conversion alone would not do.
const u32* widenHalves(const u32* from, u32* to) {
  for (u32 lane = 0; lane < kLanes; lane += 8) {
    const __m256i halves = _mm256_and_si256(loadEight(from + lane), _mm256_set1_epi32(0xffff));
    const __m128i packed =
        _mm_packus_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
    const __m256i quietBit = _mm256_slli_epi32(_mm256_andnot_si256(halves, _mm256_set1_epi32(0x200)), 13);
    const __m256 floats = _mm256_cvtph_ps(packed);
    const __m256 spurious =
        _mm256_and_ps(_mm256_cmp_ps(floats, floats, _CMP_UNORD_Q), _mm256_castsi256_ps(quietBit));
    storeEight(to + lane, _mm256_castps_si256(_mm256_xor_ps(floats, spurious)));
  }
  return to;
}

void narrowToHalves(u32* lanes) {
  for (u32 lane = 0; lane < kLanes; lane += 8) {
    const __m128i halves =
        _mm256_cvtps_ph(_mm256_castsi256_ps(loadEight(lanes + lane)), _MM_FROUND_CUR_DIRECTION);
    storeEight(lanes + lane, _mm256_cvtepu16_epi32(halves));
  }
}

const u32* selectBits(const Operand& operand, const u32* from, u32* to) {
  const u32 up = 32 - operand.shift - operand.width;
  const u32 down = 32 - operand.width;
  if (operand.signExtend)
    return mapLanes(from, to, [=](u32 word) { return static_cast<i32>(word << up) >> down; });
  return mapLanes(from, to, [=](u32 word) { return word << up >> down; });
}

const u32* changeSign(const Operand& operand, const u32* from, u32* to) {
  const u32 sign = isHalfWord(operand.type) ? 0x8000 : 0x80000000;
  const u32 keep = operand.absolute ? ~sign : ~0u;
  const u32 flip = operand.negate ? sign : 0;
  const u32 top = isWide(operand.type) ? kLanes : 0;
  if (top != 0) mapLanes(from, to, [](u32 word) { return word; });
  mapLanes(from + top, to + top, [=](u32 word) { return (word & keep) ^ flip; });
  return to;
}

const u32* modifySource(const Wave& wave, const Instruction& instruction, const Operand& operand,
                        const u32* lanes, u32* buffer) {
  if (operand.width != 32) lanes = selectBits(operand, lanes, buffer);
  if (operand.negate || operand.absolute) lanes = changeSign(operand, lanes, buffer);
  if (!isFloat(operand.type)) return lanes;
  if (!keepsDenormals(wave, instruction, operand.type, kKeepInputDenormals)) {
    lanes = flushDenormals(operand.type, lanes, buffer);
  }
  if (operand.type == Type::F16) lanes = widenHalves(lanes, buffer);
  if (!(wave.mode & kModeIeee))
    lanes = mapFloats(operand.type, lanes, buffer, [](auto x) { return quieted(x); });
  return lanes;
}

void modifyFloatResult(const Wave& wave, const Instruction& instruction, u32* lanes) {
  const Type type = instruction.destination.type;
  const bool flushes = !keepsDenormals(wave, instruction, type, kKeepOutputDenormals);
  // The hardware ignores the scale in any other mode. Adding 0 turns -0 into +0, as it does too.
  if (instruction.outputScale != 1 && flushes && !(wave.mode & kModeIeee)) {
    mapFloats(type, lanes, lanes,
              [scale = instruction.outputScale](auto x) { return flushed(x * scale) + 0; });
  }
  if (instruction.clamp) {
    const bool keepNan = !(wave.mode & kModeClampNanToZero);
    mapFloats(type, lanes, lanes, [=](auto x) {
      return x > 1 ? 1 : (x > 0) | (keepNan & std::isnan(x)) ? x : 0;
    });
  }
  if (type == Type::F16) narrowToHalves(lanes);
  if (flushes) flushDenormals(type, lanes, lanes);
}

// Moves a result to the byte or half that the destination selects.
void placeBits(const Operand& destination, const u32* old, u32* lanes) {
  const u32 up = 32 - destination.width;
  const u32 down = up - destination.shift;
  const u32 field = ~0u >> up << destination.shift;
  const u32 kept = destination.preserve ? ~field : 0;
  const u32 written = destination.signExtend ? ~0u : field;
  VGPU_INDEPENDENT_LANES
  for (u32 lane = 0; lane < kLanes; lane++) {
    lanes[lane] = (static_cast<i32>(lanes[lane] << up) >> down & written) | (old[lane] & kept);
  }
}

// Returns the lanes that go on to write a result.
u64 shuffleLanes(const Wave& wave, const LaneShuffle& shuffle, Type type, const u32* from, u32* to) {
  const u64 exec = wave.exec();
  u64 valid = shuffle.inRange;
  if (exec != wave.allLanes && !shuffle.readsInactiveLanes) {
    forEachLane(valid & exec, [&](u32 lane) { valid ^= u64{!hasLane(exec, shuffle.from[lane])} << lane; });
  }
  for (u32 half = 0; half <= isWide(type); half++, from += kLanes, to += kLanes) {
    for (u32 lane = 0; lane < wave.laneCount; lane++) to[lane] = from[shuffle.from[lane]];
    forEachLane(exec & ~valid, [&](u32 lane) { to[lane] = 0; });
  }
  return exec & shuffle.enabled & (shuffle.zeroIfInvalid ? kAllLanes : valid);
}

// Makes the host round as the wave's mode says, for as long as it lives.
class RoundingScope {
 public:
  RoundingScope(u32 mode, Type result)
      : direction_(isFloat(result) ? mode >> (result == Type::F32 ? 0 : 2) & 3 : 0) {
    static constexpr u32 kHostModes[] = {_MM_ROUND_NEAREST, _MM_ROUND_UP, _MM_ROUND_DOWN,
                                         _MM_ROUND_TOWARD_ZERO};
    if (direction_ != 0) _MM_SET_ROUNDING_MODE(kHostModes[direction_]);
  }
  ~RoundingScope() {
    if (direction_ != 0) _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
  }

 private:
  u32 direction_;
};

// Computes all lanes into `result` and `flags`, and returns the lanes that count.
u64 compute(const Wave& wave, const Instruction& instruction, const Operand* sources, u32* result,
            u32* flags) {
  LaneBuffer buffers[kMaxSources];
  LaneArguments arguments{{}, result, flags, instruction.parameter, wave.laneCount};
  u64 lanes = wave.exec();
  for (u32 n = 0; n < instruction.sourceCount; n++) {
    const Operand source = indexed(wave, sources[n], n);
    u32* buffer = buffers[n].words;
    const u32* values = fetch(wave, source, buffer);
    if (n == 0 && instruction.shuffle) {
      lanes = shuffleLanes(wave, *instruction.shuffle, source.type, values, buffer);
      values = buffer;
    }
    arguments.sources[n] = modifySource(wave, instruction, source, values, buffer);
  }
  const RoundingScope rounding(wave.mode, instruction.destination.type);
  instruction.loop(arguments);
  if (isFloat(instruction.destination.type)) modifyFloatResult(wave, instruction, result);
  return lanes;
}

}  // namespace

void executeVector(Wave& wave, const Instruction& instruction) {
  LaneBuffer result;
  LaneBuffer flags;
  const u64 lanes = compute(wave, instruction, instruction.sources, result.words, flags.words);
  Operand destination = instruction.destination;
  if (instruction.definition->traits & kPacked) {
    u32* upper = result.words + kLanes;
    compute(wave, instruction, instruction.upperSources, upper, flags.words);
    if (isHalfWord(destination.type)) {
      for (u32 lane = 0; lane < kLanes; lane++) result.words[lane] |= upper[lane] << 16;
    } else {
      destination.type = Type::B64;
    }
  }
  if (destination.present()) {
    u32* registers = wave.v[indexed(wave, destination, kDestinationSlot).index];
    if (destination.width != 32) placeBits(destination, registers, result.words);
    commit(registers, result.words, destination.type, lanes);
  }
  if (instruction.flagDestination.present()) {
    const u64 mask = collectMask(flags.words) & lanes;
    wave.setScalars(instruction.flagDestination, mask);
    if (instruction.definition->traits & kWritesExec) wave.setPair(kExec, mask);
  }
}

void executePlainVector(Wave& wave, const Instruction& instruction) {
  if ((wave.mode & kModeThatMatters) != kUsualMode) return executeVector(wave, instruction);
  LaneBuffer buffers[kMaxSources];
  LaneBuffer result;
  LaneBuffer flags;
  const u64 exec = wave.exec();
  const bool inPlace = exec == wave.allLanes;
  const Operand& destination = instruction.destination;
  LaneArguments arguments;
  const u32 sourceCount = instruction.sourceCount;
#pragma GCC unroll 4
  for (u32 n = 0; n < kMaxSources; n++) {
    if (n == sourceCount) break;
    arguments.sources[n] = fetch(wave, instruction.sources[n], buffers[n].words);
  }
  arguments.result = inPlace ? wave.v[destination.index] : result.words;
  arguments.flags = flags.words;
  arguments.parameter = instruction.parameter;
  arguments.laneCount = wave.laneCount;
  instruction.loop(arguments);
  if (!inPlace && destination.present()) {
    commit(wave.v[destination.index], result.words, destination.type, exec);
  }
  if (instruction.flagDestination.present()) {
    wave.setScalars(instruction.flagDestination, collectMask(flags.words) & exec);
  }
}

}  // namespace vgpu
