// The hazards of gfx1100 for which LLVM's recogniser inserts an instruction. RDNA needs no s_nop between a
// result and its use; these are the cases in which its own interlocks fail.
#include <algorithm>

#include "common/bit_field.h"
#include "shader/checks/rules.h"

namespace vgpu::rdna {
namespace {

using Kind = Operand::Kind;

// A distance counts the vector instructions since. For a transcendental one, each of its kind adds
// kTranscendental too.
constexpr u32 kTranscendental = 1 << 8;
constexpr u32 kVectorsAfterTranscendental = 6;
constexpr u32 kVectorsAroundExec = 2;
constexpr u32 kVectorsBeforeUse = 4;
// In place of a distance, for the two steps that lead to the hazard of a mask.
constexpr u32 kReadsMask = 1 << 16;
constexpr u32 kOverwritesMask = 1 << 17;

bool isScalarAlu(const Instruction& instruction) { return instruction.unit == Unit::ScalarAlu; }
u32 vectorsSince(const Earlier& earlier) { return earlier.distance % kTranscendental; }

bool waitsFor(const Instruction& instruction, u32 lowestBit, u32 width) {
  return isNamed(instruction, "s_waitcnt_depctr") && bitField(instruction.parameter, lowestBit, width) == 0;
}

// A memory instruction waits by itself.
bool waitsForVectorResults(const Instruction& instruction) {
  return instruction.unit >= Unit::Lds || isNamed(instruction, "buffer_") || waitsFor(instruction, 12, 4);
}
bool waitsForScalarResults(const Instruction& instruction) { return waitsFor(instruction, 0, 1); }

template <class Test>
bool anySource(const Instruction& instruction, Test test) {
  return std::any_of(std::begin(instruction.sources), std::end(instruction.sources), test) ||
         std::any_of(std::begin(instruction.upperSources), std::end(instruction.upperSources), test);
}

[[noreturn]] void refuse(const Instruction& later, const Earlier& earlier, const char* remedy) {
  throw BrokenRule{later,
                   std::string("too soon after `") + earlier.instruction->text + "`, without " + remedy};
}

void checkAfterVector(const Earlier& earlier, const Instruction& later) {
  const Instruction& first = *earlier.instruction;
  if (isTranscendental(first) && vectorsSince(earlier) < kVectorsAfterTranscendental &&
      earlier.distance < 2 * kTranscendental && reads(later, first.destination)) {
    refuse(later, earlier, "an s_waitcnt_depctr for vector results");
  }
}

// Waves of 64 only: one source was written before a change of EXEC, and another after it.
void checkPartialForwarding(const EarlierInstructions& recent, const Instruction& later) {
  const Earlier* after = nullptr;
  bool execChanged = false;
  std::vector<Operand> found;
  for (auto earlier = recent.rbegin(); earlier != recent.rend(); ++earlier) {
    if (earlier->distance >= kReadsMask) continue;
    const Operand& result = earlier->instruction->destination;
    if (isScalarAlu(*earlier->instruction)) execChanged |= after != nullptr;
    const bool overwritten =
        std::any_of(found.begin(), found.end(), [&](const Operand& other) { return overlap(other, result); });
    if (result.kind != Kind::Vector || overwritten || !reads(later, result)) continue;
    if (execChanged) {
      const u32 between = vectorsSince(*earlier) - vectorsSince(*after) - 1;
      if (vectorsSince(*after) > kVectorsBeforeUse || between > kVectorsAroundExec) return;
      refuse(later, *earlier, "an s_waitcnt_depctr for vector results, though EXEC has changed");
    }
    // A register pair is one source, whichever half was written.
    anySource(later, [&](const Operand& source) {
      if (overlap(source, result)) found.push_back(source);
      return false;
    });
    if (after == nullptr) after = &*earlier;
  }
}

const Operand* maskOf(const Instruction& instruction) {
  const auto isMask = [](const Operand& source) {
    return source.type == Type::Mask && source.kind == Kind::Scalar;
  };
  const Operand* mask = std::find_if(std::begin(instruction.sources), std::end(instruction.sources), isMask);
  return mask != std::end(instruction.sources) ? mask : nullptr;
}

bool readsScalarOrLiteral(const Instruction& instruction) {
  const auto isScalar = [](const Operand& source) {
    return source.kind == Kind::Scalar && source.index < kExec;
  };
  return anySource(instruction, isScalar) || instruction.text.find(" 0x") != std::string::npos;
}

// Waves of 64 only: a vector instruction reads a mask, a scalar one overwrites it, and another reads the new
// value.
void followMasks(const Instruction& instruction, EarlierInstructions& recent) {
  if (waitsForScalarResults(instruction))
    forget(recent, [](const Earlier& earlier) { return earlier.distance >= kReadsMask; });
  if (isVectorAlu(instruction) && readsScalarOrLiteral(instruction))
    forget(recent, [](const Earlier& earlier) { return earlier.distance == kReadsMask; });
  if (isVectorAlu(instruction) && maskOf(instruction)) recent.push_back({&instruction, kReadsMask});
  if (!isScalarAlu(instruction)) return;
  bool overwrites = false;
  for (const Earlier& earlier : recent) {
    if (earlier.distance == kOverwritesMask && reads(instruction, earlier.instruction->destination)) {
      refuse(instruction, earlier,
             "an s_waitcnt_depctr for scalar results, though a vector instruction used that mask");
    }
    overwrites |=
        earlier.distance == kReadsMask && overlap(*maskOf(*earlier.instruction), instruction.destination);
  }
  if (!overwrites || instruction.destination.index >= kM0) return;
  forget(recent, [&](const Earlier& earlier) { return earlier.instruction == &instruction; });
  recent.push_back({&instruction, kOverwritesMask});
}

// The two hazards that only another vector instruction ends.
bool needsVectorBetween(const Instruction& earlier, const Instruction& later) {
  if (isNamed(earlier, "v_cmpx")) return isNamedAny(later, {"v_permlane16", "v_permlanex16"});
  return isNamed(earlier, "v_wmma") && isNamed(later, "v_wmma") &&
         (overlap(later.sources[0], earlier.destination) || overlap(later.sources[1], earlier.destination));
}

bool matters(const Earlier& earlier, u32 laneCount) {
  const Instruction& instruction = *earlier.instruction;
  if (earlier.distance >= kReadsMask) return true;
  if (laneCount == kLanes) return vectorsSince(earlier) <= kVectorsBeforeUse + 1 + kVectorsAroundExec;
  if (isTranscendental(instruction)) return vectorsSince(earlier) < kVectorsAfterTranscendental;
  return earlier.distance == 0 && isNamedAny(instruction, {"v_cmpx", "v_wmma"});
}

}  // namespace

void checkHazards(const Instruction& instruction, EarlierInstructions& recent) {
  const bool wide = instruction.laneCount == kLanes;
  // The compiler does not look across calls.
  if (isNamedAny(instruction, {"s_swappc", "s_setpc", "s_call"})) return recent.clear();
  if (wide) followMasks(instruction, recent);
  if (waitsForVectorResults(instruction)) {
    forget(recent, [](const Earlier& earlier) {
      return earlier.distance < kReadsMask &&
             (earlier.distance > 0 || !isNamedAny(*earlier.instruction, {"v_cmpx", "v_wmma"}));
    });
  }
  if (wide && isScalarAlu(instruction) &&
      (writes(instruction, kExecRegisters) || instruction.text.find("exec_b") != std::string::npos)) {
    forget(recent, [&](const Earlier& earlier) {
      return earlier.instruction == &instruction && earlier.distance == 0;
    });
    recent.push_back({&instruction, 0});
  }
  if (!isVectorAlu(instruction)) return;

  if (wide) checkPartialForwarding(recent, instruction);
  for (Earlier& earlier : recent) {
    if (earlier.distance >= kReadsMask) continue;
    checkAfterVector(earlier, instruction);
    if (earlier.distance == 0 && needsVectorBetween(*earlier.instruction, instruction))
      refuse(instruction, earlier, "another vector instruction");
    // The hardware drops a v_nop before it could separate a comparison from a permutation.
    if (isNamed(instruction, "v_nop") && isNamed(*earlier.instruction, "v_cmpx")) continue;
    earlier.distance += 1 + (isTranscendental(instruction) ? kTranscendental : 0);
  }
  recent.push_back({&instruction, 0});
  forget(recent, [&](const Earlier& earlier) { return !matters(earlier, instruction.laneCount); });
}

}  // namespace vgpu::rdna
