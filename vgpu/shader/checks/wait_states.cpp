// Pairs of instructions between which the hardware does not wait by itself. The distances are those that
// LLVM's hazard recogniser keeps for gfx90a and gfx942.
#include <algorithm>

#include "common/bit_field.h"
#include "shader/checks/rules.h"
#include "shader/isa/addressing.h"

namespace vgpu {
namespace {

using Kind = Operand::Kind;

// No rule asks for more after an instruction of this kind.
constexpr u32 kLongestAfterMatrix = 19;
constexpr u32 kLongestAfterOthers = 5;
constexpr u32 kBarrierWaitStates = 5;  // AMD states none. This is the least with which rocBLAS passes.

constexpr Operand kVccRegisters = scalarRegisters(kVcc, 2);
constexpr Operand kM0Register = scalarRegisters(kM0, 1);

MatrixUnit matrixUnit(const Instruction& instruction) { return instruction.definition->matrixUnit; }
bool isMatrix(const Instruction& instruction) { return matrixUnit(instruction) != MatrixUnit::None; }
bool usesVectorRegisters(const Instruction& instruction) { return instruction.unit >= Unit::VectorAlu; }

// Whether `later` reads a register of this kind that `earlier` names as a result.
bool readsResult(const Instruction& later, const Instruction& earlier, Kind kind) {
  return (earlier.destination.kind == kind && reads(later, earlier.destination)) ||
         (earlier.flagDestination.kind == kind && reads(later, earlier.flagDestination));
}

// The longest distance that any rule asks for.
class Demand {
 public:
  void when(bool applies, u32 waitStates) { most_ = applies ? std::max(most_, waitStates) : most_; }
  u32 waitStates() const { return most_; }

 private:
  u32 most_ = 0;
};

void afterDotProduct(const Instruction& dot, const Instruction& later, Demand& demand) {
  // ggml has this one in inline assembly, where LLVM inserts nothing, and uses its result at once.
  if (!usesVectorRegisters(later) || isMatrix(later) || isNamed(dot, "v_dot2_f32_f16")) return;
  const Operand& result = dot.destination;
  // The same instruction may go on adding to the sum at once.
  const bool same = dot.definition == later.definition;
  demand.when(same ? overlap(later.sources[0], result) || overlap(later.sources[1], result)
                   : reads(later, result) || writes(later, result),
              3);
}

void afterForwardedResult(const Instruction& earlier, const Instruction& later, Demand& demand) {
  if (!isVectorAlu(later)) return;
  const bool vectorResult = readsResult(later, earlier, Kind::Vector);
  const Operand& result = earlier.destination;
  const bool partial = result.width != 32 &&
                       (result.shift != 0 || earlier.text.find("dst_sel") != std::string::npos) &&
                       !(earlier.definition->traits & kWritesHighHalf);
  const bool readsOneLane = isNamedAny(later, {"v_readlane", "v_readfirstlane"});
  demand.when(
      vectorResult && (partial || readsOneLane || (isTranscendental(earlier) && !isTranscendental(later))),
      1);
  // LLVM also waits before a result is read as a bit for each lane. ROCr's kernels and rocBLAS's do not.
  const bool takesMask =
      isNamedAny(later, {"v_addc_", "v_subb", "v_cndmask_"}) && writes(earlier, later.sources[2]);
  demand.when(!takesMask && readsResult(later, earlier, Kind::Scalar), 2);
  demand.when(writes(earlier, kExecRegisters) && (readsOneLane || isNamed(later, "v_writelane")), 4);
}

void afterVectorAlu(const Instruction& earlier, const Instruction& later, Demand& demand) {
  const bool vectorResult = readsResult(later, earlier, Kind::Vector);
  const bool changesExec = writes(earlier, kExecRegisters);
  const bool isDot = isNamed(earlier, "v_dot");
  const bool choosesLane = isNamedAny(later, {"v_readlane", "v_writelane"});
  demand.when(accessesVectorMemory(later) && readsResult(later, earlier, Kind::Scalar), 5);
  demand.when(later.shuffle && vectorResult, 2);
  demand.when(later.shuffle && changesExec, 5);
  demand.when(isNamed(later, "v_div_fmas") && writes(earlier, kVccRegisters), 4);
  demand.when(choosesLane && writes(earlier, later.sources[1]), 4);
  demand.when(isMatrix(later) && changesExec, 4);
  demand.when(isMatrix(later) && !isDot && (vectorResult || readsResult(later, earlier, Kind::Scalar)), 2);
  if (isDot) afterDotProduct(earlier, later, demand);
  if (target().has(kForwardingWaitStates)) afterForwardedResult(earlier, later, demand);
}

// Until a matrix instruction's result can be used by anything but the next sum.
u32 resultLatency(const Instruction& matrix) {
  const u32 passes = matrix.definition->matrixPasses;
  if (matrixUnit(matrix) == MatrixUnit::Double) return passes == 4 ? 6 : 11;
  return passes + (matrixUnit(matrix) == MatrixUnit::Narrow ? 3 : 2);
}

// For a matrix instruction whose C overlaps the result of an earlier one.
u32 sumLatency(const Instruction& earlier, const Instruction& later) {
  const bool cdna3 = target().has(kCdna3Matrices);
  const u32 passes = earlier.definition->matrixPasses;
  const MatrixUnit from = matrixUnit(earlier), to = matrixUnit(later);
  const Operand& sum = later.sources[2];
  if (sum.index == earlier.destination.index && sum.count == earlier.destination.count) {
    if (from == MatrixUnit::Double) return passes == 4 && earlier.definition == later.definition ? 4 : 0;
    return cdna3 && passes == 2 ? 2 : 0;
  }
  if (to == MatrixUnit::Narrow && from != MatrixUnit::Narrow) return 0;
  if (from == MatrixUnit::Double) return passes == 4 ? 4 : 9;
  return passes + (cdna3 ? from == MatrixUnit::Narrow : to == MatrixUnit::Double);
}

void afterMatrix(const Instruction& matrix, const Instruction& later, Demand& demand) {
  const Operand& result = matrix.destination;
  if (isMatrix(later)) {
    for (const u32 factor : {0, 1, 3})
      demand.when(overlap(later.sources[factor], result), resultLatency(matrix));
    if (overlap(later.sources[2], result)) demand.when(true, sumLatency(matrix, later));
    return;
  }
  if (!usesVectorRegisters(later)) return;
  const u32 passes = matrix.definition->matrixPasses;
  const bool doubles = matrixUnit(matrix) == MatrixUnit::Double;
  demand.when(reads(later, result) || writes(later, result), resultLatency(matrix));
  demand.when(doubles && !isVectorAlu(later) && reads(later, result), passes == 4 ? 9 : 18);
  demand.when(doubles && isNamedAny(later, {"v_fma_f64", "v_fmac_f64"}), 2);
  demand.when(matrixUnit(matrix) == MatrixUnit::Narrow && writes(later, matrix.sources[2]), passes - 1);
}

// A store of more than 8 bytes reads its data late, unless a scalar offset has held it up already.
bool readsDataLate(const Instruction& store) {
  return accessesVectorMemory(store) && store.sources[kData].count > 2 &&
         store.sources[kScalarOffset].kind != Kind::Scalar;
}

void afterSetRegister(const Instruction& set, const Instruction& later, Demand& demand) {
  constexpr u32 kTrapStatus = 3;
  const u32 id = bitField(set.parameter, 0, 6);
  demand.when(isNamedAny(later, {"s_getreg", "s_setreg"}) && bitField(later.parameter, 0, 6) == id, 2);
  demand.when(isNamed(later, "s_rfe") && id == kTrapStatus, 1);
}

bool usesM0Early(const Instruction& instruction) {
  const bool loads = instruction.unit == Unit::FlatRead || instruction.unit == Unit::BufferRead;
  return isNamedAny(instruction, {"s_sendmsg", "ds_gws"}) || (loads && !instruction.destination.present());
}

u32 neededBetween(const Instruction& earlier, const Instruction& later) {
  Demand demand;
  if (isMatrix(earlier)) {
    afterMatrix(earlier, later, demand);
  } else if (isVectorAlu(earlier)) {
    afterVectorAlu(earlier, later, demand);
  } else if (readsDataLate(earlier)) {
    demand.when(isVectorAlu(later) && writes(later, earlier.sources[kData]),
                target().has(kForwardingWaitStates) ? 2 : 1);
  } else if (isNamed(earlier, "s_setreg")) {
    afterSetRegister(earlier, later, demand);
  } else {
    demand.when(writes(earlier, kM0Register) && usesM0Early(later), 1);
  }
  return demand.waitStates();
}

// MI200 waits by itself between a vector result and an access that uses it, unless a double-precision matrix
// instruction stands between them.
bool skipsAutomaticWait(const Earlier& earlier, const Earlier& latest, const Instruction& later) {
  return target().has(kCdna2Matrices) && earlier.distance == 1 && latest.distance == 0 &&
         matrixUnit(*latest.instruction) == MatrixUnit::Double && isVectorAlu(*earlier.instruction) &&
         later.unit > Unit::VectorAlu && readsResult(later, *earlier.instruction, Kind::Vector);
}

// LLVM counts every instruction as one wait state. rocBLAS's assembly counts on some that take longer: a
// matrix instruction holds up the next one until its passes are over, and a multiplication or a barrier takes
// several steps.
u32 distanceInTime(const Earlier& earlier, const Earlier* latestMatrix, const Instruction& later) {
  if (!isMatrix(later) || latestMatrix == nullptr || latestMatrix <= &earlier) return earlier.distance;
  const u32 passes = latestMatrix->instruction->definition->matrixPasses;
  return std::max(earlier.distance, earlier.distance - latestMatrix->distance - 1 + passes);
}

u32 waitStatesOf(const Instruction& instruction, bool afterMatrix) {
  if (isNamed(instruction, "s_nop")) return bitField(instruction.parameter, 0, 4) + 1;
  if (!afterMatrix) return 1;
  return isNamed(instruction, "v_mul_lo_u32") ? 4
         : isNamed(instruction, "s_barrier")  ? kBarrierWaitStates
                                              : 1;
}

bool mayDelayOthers(const Instruction& instruction) {
  return isVectorAlu(instruction) || readsDataLate(instruction) || isNamed(instruction, "s_setreg") ||
         (instruction.unit == Unit::ScalarAlu && writes(instruction, kM0Register));
}

}  // namespace

void checkWaitStates(const Instruction& instruction, EarlierInstructions& recent) {
  const Earlier* latestMatrix = nullptr;
  for (const Earlier& earlier : recent)
    latestMatrix = isMatrix(*earlier.instruction) ? &earlier : latestMatrix;
  for (Earlier& earlier : recent) {
    const u32 needed = std::max(neededBetween(*earlier.instruction, instruction),
                                skipsAutomaticWait(earlier, recent.back(), instruction) ? 2u : 0);
    if (distanceInTime(earlier, latestMatrix, instruction) < needed) {
      throw BrokenRule{instruction, "too few wait states after `" + earlier.instruction->text + "`, " +
                                        std::to_string(earlier.distance) + " of " + std::to_string(needed)};
    }
    earlier.distance += waitStatesOf(instruction, isMatrix(*earlier.instruction));
  }
  const auto isPast = [](const Earlier& earlier) {
    return earlier.distance >= (isMatrix(*earlier.instruction) ? kLongestAfterMatrix : kLongestAfterOthers);
  };
  forget(recent, isPast);
  if (mayDelayOthers(instruction)) recent.push_back({&instruction, 0});
}

}  // namespace vgpu
