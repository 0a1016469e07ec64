#include "shader/decode/assembly.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "common/gpu_memory.h"

namespace vgpu {
namespace {

using std::string_view;

[[noreturn]] void refuseWord(const char* what, string_view word) {
  refuseInstruction(std::string("unknown ") + what + " '" + std::string(word) + "'");
}

bool removePrefix(string_view& text, string_view prefix) {
  if (text.substr(0, prefix.size()) != prefix) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool removeSuffix(string_view& text, string_view suffix) {
  if (text.size() < suffix.size() || text.substr(text.size() - suffix.size()) != suffix) return false;
  text.remove_suffix(suffix.size());
  return true;
}

bool unwrap(string_view& text, string_view open, string_view close) {
  string_view inner = text;
  if (!removePrefix(inner, open) || !removeSuffix(inner, close)) return false;
  text = inner;
  return true;
}

// Splits at the spaces and commas that are outside brackets.
std::vector<string_view> splitWords(string_view text) {
  std::vector<string_view> words;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i <= text.size(); i++) {
    const char c = i < text.size() ? text[i] : ' ';
    depth += (c == '(' || c == '[') - (c == ')' || c == ']');
    if (depth > 0 || (c != ' ' && c != ',')) continue;
    if (i > start) words.push_back(text.substr(start, i - start));
    start = i + 1;
  }
  return words;
}

bool isModifier(string_view word) {
  for (string_view flag : {"glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "clamp", "offen", "idxen", "gds",
                           "lds", "tfe", "high", "row_mirror", "row_half_mirror"}) {
    if (word == flag) return true;
  }
  return word.find(':') < word.find_first_of("[(");
}

i64 parseInteger(string_view word) {
  string_view digits = word;
  const bool negative = removePrefix(digits, "-");
  const int base = removePrefix(digits, "0x") ? 16 : 10;
  u64 value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end()) refuseWord("operand", word);
  return negative ? -value : value;
}

// An inline float takes the width of its operand.
u64 floatConstant(string_view word, Type type) {
  static constexpr std::pair<string_view, u64> kMagnitudes[] = {{"0.5", 0x3fe0000000000000},
                                                                {"1.0", 0x3ff0000000000000},
                                                                {"2.0", 0x4000000000000000},
                                                                {"4.0", 0x4010000000000000},
                                                                {"0.15915494", 0x3fc45f306dc9c882}};
  string_view digits = word;
  const bool negative = removePrefix(digits, "-");
  for (const auto& [prefix, bits] : kMagnitudes) {
    if (!removePrefix(digits, prefix)) continue;
    const f64 value = negative ? -bitCast<f64>(bits) : bitCast<f64>(bits);
    if (isWide(type)) return bitCast<u64>(value);
    if (type == Type::F16) return _cvtss_sh(static_cast<f32>(value), _MM_FROUND_TO_NEAREST_INT);
    return bitCast<u32>(static_cast<f32>(value));
  }
  refuseWord("operand", word);
}

// A literal has 32 bits: the high half of a double, the low half of a 64-bit integer.
u64 literalConstant(u64 printed, Type type) {
  if (type == Type::F64) return printed >> 32 != 0 ? printed : printed << 32;
  if (type == Type::I64) return static_cast<i32>(printed);
  return static_cast<u32>(printed);
}

std::optional<u32> namedScalar(string_view word) {
  static constexpr std::pair<string_view, u32> kNames[] = {
      {"vcc", kVcc}, {"exec", kExec}, {"flat_scratch", kFlatScratch}, {"m0", kM0}};
  const bool high = removeSuffix(word, "_hi");
  removeSuffix(word, "_lo");
  for (const auto& [name, index] : kNames) {
    if (word == name) return index + high;
  }
  return std::nullopt;
}

// The first register of "v7" or "v[4:7]", if the word names registers of that file.
std::optional<u32> numberedRegister(string_view word, string_view file) {
  if (!removePrefix(word, file)) return std::nullopt;
  if (unwrap(word, "[", "]")) word = word.substr(0, word.find(':'));
  if (word.empty() || !isdigit(word[0])) return std::nullopt;
  return parseInteger(word);
}

u8 registerCount(string_view word) {
  const size_t open = word.find('[');
  if (open == string_view::npos) return word == "vcc" || word == "exec" || word == "flat_scratch" ? 2 : 1;
  const size_t colon = word.find(':');
  const auto between = [&](size_t from, size_t to) {
    return parseInteger(word.substr(from + 1, to - from - 1));
  };
  return between(colon, word.size() - 1) - between(open, colon) + 1;
}

}  // namespace

Assembly::Assembly(string_view text, u64 encoding, u32 laneCount)
    : encoding_(encoding), laneCount_(laneCount) {
  const size_t separator = text.find("::");
  if (separator != string_view::npos) secondHalf_ = text.substr(separator + 2);
  const std::vector<string_view> words = splitWords(text.substr(0, separator));
  if (words.empty()) return;
  mnemonic_ = words[0];
  dpp_ = removeSuffix(mnemonic_, "_dpp");
  for (string_view suffix : {"_e32", "_e64", "_sdwa"}) removeSuffix(mnemonic_, suffix);
  for (size_t i = 1; i < words.size(); i++)
    (isModifier(words[i]) ? modifiers_ : operands_).push_back(words[i]);
}

Operand Assembly::takeOperand(Type type) {
  if (!hasOperand()) refuseInstruction("too few operands");
  string_view word = operands_[nextOperand_++];
  Operand operand;
  operand.type = type;
  const bool negativeNumber = word.size() > 1 && isdigit(word[1]);
  operand.negate = (!negativeNumber && removePrefix(word, "-")) || unwrap(word, "neg(", ")");
  operand.absolute = unwrap(word, "|", "|");
  operand.signExtend = unwrap(word, "sext(", ")");
  if (removeSuffix(word, ".l") && !isHalfWord(type)) operand.width = 16;
  if (removeSuffix(word, ".h")) operand.width = operand.shift = 16;
  if (word != "off") parseValue(word, operand);
  // The disassembler is not told the size of the wave, which decides that of a mask.
  if (operand.isRegister()) operand.count = type == Type::Mask ? laneCount_ / 32 : registerCount(word);
  return operand;
}

void Assembly::parseValue(string_view word, Operand& operand) {
  const auto place = [&](Operand::Kind kind, std::optional<u32> index, u32 first = 0) {
    if (!index) return false;
    operand.kind = kind;
    operand.index = first + *index;
    return true;
  };
  if (place(Operand::Kind::Vector, numberedRegister(word, "v")) ||
      place(Operand::Kind::Scalar, numberedRegister(word, "s")) ||
      place(Operand::Kind::Vector, numberedRegister(word, "a"), kFirstAccumulator) ||
      place(Operand::Kind::Scalar, namedScalar(word))) {
    return;
  }
  if (place(Operand::Kind::Scalar, numberedRegister(word, "ttmp"), kTrapTemporaries)) {
    usesTrapTemporaries_ = true;
    return;
  }

  operand.kind = Operand::Kind::Constant;
  // The text alone does not tell a small literal from an inline constant, which matters to a double.
  const bool shortFormWithLiteral = (encoding_ & 0x800001ff) == 0xff;
  if (word == "null") {
    operand.index = kDiscarded;
  } else if (word == "src_shared_base") {
    operand.constant = kLdsAperture;
  } else if (word == "src_private_base") {
    operand.constant = kScratchAperture;
  } else if (operand.type == Type::F64 && shortFormWithLiteral) {
    operand.constant = literalConstant(encoding_ >> 32, operand.type);
  } else if (word.find('.') != string_view::npos) {
    operand.constant = floatConstant(word, operand.type);
  } else if (unwrap(word, "lit(", ")") || word.substr(0, 2) == "0x") {
    operand.constant = literalConstant(parseInteger(word), operand.type);
  } else {
    operand.constant = parseInteger(word);
  }
}

std::optional<string_view> Assembly::takeModifier(string_view name) {
  for (auto it = modifiers_.begin(); it != modifiers_.end(); ++it) {
    string_view value = *it;
    if (!removePrefix(value, name) || !(value.empty() || removePrefix(value, ":"))) continue;
    modifiers_.erase(it);
    return value;
  }
  return std::nullopt;
}

std::optional<i64> Assembly::takeNumber(string_view name) {
  const auto value = takeModifier(name);
  if (!value) return std::nullopt;
  return parseInteger(*value);
}

std::optional<u32> Assembly::takeList(string_view name, u32 bitsEach) {
  auto value = takeModifier(name);
  if (!value) return std::nullopt;
  if (!unwrap(*value, "[", "]")) refuseWord("list", *value);
  u32 packed = 0;
  u32 shift = 0;
  for (string_view element : splitWords(*value)) {
    packed |= parseInteger(element) << shift;
    shift += bitsEach;
  }
  return packed;
}

u16 Assembly::takeImmediate() {
  const auto firstSymbol = std::find_if(operands_.begin() + nextOperand_, operands_.end(),
                                        [](string_view word) { return word.find('(') == string_view::npos; });
  nextOperand_ = std::max<size_t>(nextOperand_ + 1, firstSymbol - operands_.begin());
  return static_cast<u16>(encoding_);
}

void Assembly::refuseLeftovers() const {
  if (hasOperand()) refuseWord("operand", operands_[nextOperand_]);
  if (!modifiers_.empty()) refuseWord("modifier", modifiers_.front());
}

}  // namespace vgpu
