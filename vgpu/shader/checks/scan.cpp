// Finds what would be refused in code that is not run. Tests use this to survey whole libraries.
#include <map>
#include <unordered_map>

#include "common/bit_field.h"
#include "shader/launch.h"

namespace vgpu {
namespace {

constexpr u64 kLongestInstruction = 12;
constexpr size_t kMostRemembered = 1 << 18;

// By their bytes, since the kernels of a library repeat each other, and disassembling takes the most time.
using Decoded = std::unordered_map<std::string, std::unique_ptr<Instruction>>;

const Instruction& decodeFirst(Decoded& decoded, std::string_view code) {
  for (u64 size = 4; size <= kLongestInstruction; size += 4) {
    const auto known = decoded.find(std::string(code.substr(0, size)));
    if (known != decoded.end()) return *known->second;
  }
  u32 words[kLongestInstruction / 4] = {};
  code.copy(reinterpret_cast<char*>(words), sizeof words);
  std::unique_ptr<Instruction> instruction = decodeWords(words);
  const std::string bytes(code.substr(0, instruction->size));
  return *(decoded[bytes] = std::move(instruction));
}

bool neverGoesOn(const Instruction& instruction) {
  return isNamedAny(instruction, {"s_branch", "s_endpgm", "s_setpc", "s_swappc", "s_call", "s_rfe"});
}

std::string scan(std::string_view code, const KernelDescriptor* descriptor) {
  thread_local Decoded decoded;
  if (decoded.size() > kMostRemembered) decoded.clear();
  const History fresh{descriptor ? registerCounts(*descriptor) : RegisterCounts{}, {}, {}};
  History history = fresh;
  std::map<std::string, std::string> firstOfKind;
  for (u64 offset = 0; offset < code.size();) {
    const Instruction& instruction = decodeFirst(decoded, code.substr(offset));
    std::string refusal = instruction.refusal;
    try {
      if (descriptor && refusal.empty()) follow(instruction, history);
    } catch (const BrokenRule& broken) {
      refusal = broken.reason;
    }
    if (descriptor && (!refusal.empty() || neverGoesOn(instruction))) history = fresh;
    if (!refusal.empty()) {
      const std::string kind =
          refusal.substr(0, refusal.find('`')) + instruction.text.substr(0, instruction.text.find(' '));
      firstOfKind.emplace(kind, refusal + ": `" + instruction.text + "` at +" + hexadecimal(offset));
    }
    offset += instruction.size;
  }
  std::string lines;
  for (const auto& entry : firstOfKind) lines += "\t" + entry.second + "\n";
  return lines;
}

}  // namespace
}  // namespace vgpu

// A line for each kind of refusal, until the thread's next call. Given the kernel's descriptor, the strict
// checks are applied too, along the path on which no conditional branch is taken.
extern "C" [[gnu::visibility("default")]] const char* vgpu_scan_code(
    const char* code, uint64_t size, const vgpu::KernelDescriptor* descriptor) {
  thread_local std::string text;
  text = vgpu::scan({code, size}, descriptor);
  return text.c_str();
}
