// The operands of vector arithmetic, with SDWA, DPP, op_sel and the packed forms.
#include "common/bit_field.h"
#include "shader/isa/vector_alu.h"

namespace vgpu {
namespace {

constexpr int kNoLane = -1;

void selectHalf(Operand& operand, bool high) {
  operand.width = 16;
  operand.shift = high ? 16 : 0;
}

void takeSelection(Assembly& assembly, std::string_view name, Operand& operand) {
  const auto selection = assembly.takeModifier(name);
  if (!selection || *selection == "DWORD") return;
  const std::string_view unit = selection->substr(0, 5);
  if (unit != "BYTE_" && unit != "WORD_") refuseInstruction("unknown SDWA selection");
  operand.width = unit == "BYTE_" ? 8 : 16;
  operand.shift = operand.width * (selection->back() - '0');
}

void takeSdwa(Instruction& instruction, Assembly& assembly) {
  takeSelection(assembly, "dst_sel", instruction.destination);
  takeSelection(assembly, "src0_sel", instruction.sources[0]);
  takeSelection(assembly, "src1_sel", instruction.sources[1]);
  if (const auto unused = assembly.takeModifier("dst_unused")) {
    instruction.destination.preserve = *unused == "UNUSED_PRESERVE";
    instruction.destination.signExtend = *unused == "UNUSED_SEXT";
  }
}

struct DppControl {
  const char* name;
  int (*source)(int lane, int amount);
};

// A row has 16 lanes.
constexpr DppControl kDppControls[] = {
    {"quad_perm", [](int lane, int list) { return (lane & ~3) + (list >> 2 * (lane & 3) & 3); }},
    {"row_shl", [](int lane, int n) { return (lane & 15) + n < 16 ? lane + n : kNoLane; }},
    {"row_shr", [](int lane, int n) { return (lane & 15) >= n ? lane - n : kNoLane; }},
    {"row_ror", [](int lane, int n) { return (lane & ~15) + ((lane - n) & 15); }},
    {"wave_shl", [](int lane, int) { return lane < 63 ? lane + 1 : kNoLane; }},
    {"wave_shr", [](int lane, int) { return lane > 0 ? lane - 1 : kNoLane; }},
    {"wave_rol", [](int lane, int) { return (lane + 1) & 63; }},
    {"wave_ror", [](int lane, int) { return (lane - 1) & 63; }},
    {"row_mirror", [](int lane, int) { return lane ^ 15; }},
    {"row_half_mirror", [](int lane, int) { return lane ^ 7; }},
    {"row_bcast", [](int lane, int n) { return lane <= n ? kNoLane
                                               : n == 15 ? (lane & ~15) - 1
                                                         : 31; }},
    {"row_newbcast", [](int lane, int n) { return (lane & ~15) + n; }},
    {"row_share", [](int lane, int n) { return (lane & ~15) + n; }},
    {"row_xmask", [](int lane, int n) { return lane ^ n; }},
    {"dpp8", [](int lane, int list) { return (lane & ~7) + (list >> 3 * (lane & 7) & 7); }},
};

std::optional<i64> takeDppAmount(Assembly& assembly, std::string_view name) {
  if (name == "quad_perm") return assembly.takeList(name, 2);
  if (name == "dpp8") return assembly.takeList(name, 3);
  if (name.find("mirror") == std::string_view::npos) return assembly.takeNumber(name);
  return assembly.takeFlag(name) ? std::optional<i64>(0) : std::nullopt;
}

std::unique_ptr<LaneShuffle> takeDpp(Assembly& assembly) {
  auto shuffle = std::make_unique<LaneShuffle>();
  const i64 rows = assembly.takeNumber("row_mask").value_or(0xf);
  const i64 banks = assembly.takeNumber("bank_mask").value_or(0xf);
  shuffle->zeroIfInvalid = assembly.takeFlag("bound_ctrl");  // printed as :0 or :1, by release
  shuffle->readsInactiveLanes = assembly.takeNumber("fi").value_or(0);
  for (const DppControl& control : kDppControls) {
    const auto amount = takeDppAmount(assembly, control.name);
    if (!amount) continue;
    shuffle->zeroIfInvalid |= std::string_view(control.name) == "dpp8";
    for (u32 lane = 0; lane < kLanes; lane++) {
      const int from = control.source(lane, *amount);
      shuffle->from[lane] = from == kNoLane ? lane : from;
      shuffle->inRange |= u64{from != kNoLane} << lane;
      shuffle->enabled |= static_cast<u64>(rows >> lane / 16 & banks >> lane / 4 % 4 & 1) << lane;
    }
    return shuffle;
  }
  refuseInstruction("unknown DPP control");
}

// One half of a packed operand: 16 bits of a register, or one register of a pair.
Operand packedHalf(Operand operand, bool high, bool negate) {
  operand.negate = negate;
  operand.count = 1;
  if (isHalfWord(operand.type)) {
    selectHalf(operand, high);
  } else if (high) {
    operand.index++;
    operand.constant >>= 32;
  }
  return operand;
}

void takePackedSelection(Instruction& instruction, Assembly& assembly) {
  const u32 lower = assembly.takeList("op_sel").value_or(0);
  const u32 upper = assembly.takeList("op_sel_hi").value_or(7);
  const u32 negateLower = assembly.takeList("neg_lo").value_or(0);
  const u32 negateUpper = assembly.takeList("neg_hi").value_or(0);
  if ((negateLower | negateUpper) != 0 && !isFloat(instruction.destination.type)) {
    refuseInstruction("unknown modifier: negation of packed integers");
  }
  for (u32 n = 0; n < instruction.sourceCount; n++) {
    instruction.upperSources[n] = packedHalf(instruction.sources[n], upper >> n & 1, negateUpper >> n & 1);
    instruction.sources[n] = packedHalf(instruction.sources[n], lower >> n & 1, negateLower >> n & 1);
  }
}

// Returns whether the result goes to the high half.
bool takeHalfSelection(Instruction& instruction, Assembly& assembly) {
  const u32 high = assembly.takeList("op_sel").value_or(0);
  const auto select = [](Operand& operand) {
    if (!isHalfWord(operand.type)) refuseInstruction("unknown modifier: op_sel on a whole register");
    selectHalf(operand, true);
  };
  for (u32 n = 0; n < instruction.sourceCount; n++) {
    if (high >> n & 1) select(instruction.sources[n]);
  }
  const bool highResult = high >> instruction.sourceCount & 1;
  if (highResult) select(instruction.destination);
  return highResult;
}

// On RDNA3 each 16-bit operand is one half of a register. Disassemblers differ in whether and how they show
// which, so that is read from the encoding: op_sel in the long form, and a register's top bit in the short
// ones.
void takeRegisterHalves(Instruction& instruction, Assembly& assembly) {
  constexpr u32 kLongForm = 0x35, kHighHalves = 128;
  const u32 word = assembly.encoding();
  const bool isShort = bitField(word, 31, 1) == 0;
  const bool hasCarry = instruction.destination.present() && instruction.flagDestination.present();
  const bool hasSelection = bitField(word, 26, 6) == kLongForm && !hasCarry;
  const u32 high = hasSelection ? bitField(word, 11, 4) : 0;
  if (hasSelection) assembly.takeList("op_sel");
  const auto select = [&](Operand& operand, u32 bit) {
    const bool byNumber = isShort && isHalfWord(operand.type) && operand.kind == Operand::Kind::Vector &&
                          operand.index >= kHighHalves;
    if (byNumber) operand.index -= kHighHalves;
    if (byNumber || high >> bit & 1) selectHalf(operand, true);
  };
  Operand& destination = instruction.destination;
  for (u32 n = 0; n < std::min<u32>(instruction.sourceCount, 3); n++) select(instruction.sources[n], n);
  if (!isHalfWord(destination.type)) return;
  select(destination, 3);
  if (instruction.definition->traits & kAccumulates) instruction.sources[2] = destination;
  destination.width = 16;
  destination.preserve = true;
}

Type floatOfWidth(Type type) { return isWide(type) ? Type::F64 : isHalfWord(type) ? Type::F16 : Type::F32; }

void takeOperands(Instruction& instruction, Assembly& assembly) {
  const Definition& definition = *instruction.definition;
  const Signature& signature = definition.signature;
  if (signature.result != Type::None) instruction.destination = assembly.takeOperand(signature.result);
  if (definition.traits & kWritesOnlyExec) {
    instruction.flagDestination = scalarRegisters(kExec, assembly.laneCount() / 32, Type::Mask);
  } else if (signature.hasFlag) {
    instruction.flagDestination = assembly.takeOperand(Type::Mask);
  }

  instruction.sourceCount = signature.sourceCount;
  const u32 written = signature.sourceCount - ((definition.traits & (kAccumulates | kReadsVcc)) != 0);
  const u32 halves = definition.traits & kMixed ? assembly.takeList("op_sel_hi").value_or(0) : 0;
  for (u32 n = 0; n < written; n++) {
    const Type type = halves >> n & 1 ? Type::F16 : signature.sources[n];
    instruction.sources[n] = assembly.takeOperand(definition.traits & kFloatBits ? floatOfWidth(type) : type);
    instruction.sources[n].type = type;
  }
  if (definition.traits & kAccumulates) instruction.sources[written] = instruction.destination;
  if (definition.traits & kReadsVcc)
    instruction.sources[written] = scalarRegisters(kVcc, assembly.laneCount() / 32, Type::Mask);
}

bool isPlain(const Operand& operand) {
  return operand.width == 32 && !operand.negate && !operand.absolute && operand.type != Type::F16;
}

bool isPlain(const Instruction& instruction) {
  for (const Operand& source : instruction.sources) {
    if (!isPlain(source)) return false;
  }
  return isPlain(instruction.destination) && !instruction.clamp && instruction.outputScale == 1 &&
         !instruction.shuffle &&
         !(instruction.definition->traits & (kPacked | kFlushesDenormals | kWritesExec));
}

}  // namespace

void decodeVector(Instruction& instruction, Assembly& assembly) {
  const Definition& definition = *instruction.definition;
  takeOperands(instruction, assembly);
  if (definition.traits & kPacked) {
    takePackedSelection(instruction, assembly);
  } else if (target().has(kRdna3Instructions) && !(definition.traits & kMixed)) {
    takeRegisterHalves(instruction, assembly);
  } else if (takeHalfSelection(instruction, assembly) || definition.traits & kWritesHighHalf) {
    selectHalf(instruction.destination, true);
    instruction.destination.preserve = true;
  } else if (definition.traits & kKeepsOtherHalf) {
    selectHalf(instruction.destination, false);
    instruction.destination.preserve = true;
  }
  takeSdwa(instruction, assembly);
  if (assembly.isDpp()) instruction.shuffle = takeDpp(assembly);

  instruction.loop = definition.loop;
  if (isFloat(definition.signature.result)) {
    instruction.clamp = assembly.takeFlag("clamp");
    instruction.outputScale = static_cast<f32>(assembly.takeNumber("mul").value_or(1)) /
                              static_cast<f32>(assembly.takeNumber("div").value_or(1));
  } else if (definition.saturatingLoop != nullptr && assembly.takeFlag("clamp")) {
    instruction.loop = definition.saturatingLoop;
  }
  if (!isPlain(instruction)) instruction.execute = executeVector;
}

Definition vectorDefinition(const Signature& signature, LaneLoop loop) {
  return {Unit::VectorAlu, decodeVector, executePlainVector, 0, signature, 0, loop};
}

Definition onHalves(Definition single) {
  if (single.signature.result == Type::F32) single.signature.result = Type::F16;
  for (Type& source : single.signature.sources) {
    if (source == Type::F32) source = Type::F16;
  }
  single.traits &= ~kFlushesDenormals;
  return single;
}

Definition withSaturation(Definition wrapping, const Definition& saturating) {
  wrapping.saturatingLoop = saturating.loop;
  return wrapping;
}

}  // namespace vgpu
