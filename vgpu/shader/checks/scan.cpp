// Finds what would be refused in code that is not run. Tests use this to survey whole libraries.
#include <map>
#include <unordered_map>

#include "common/bit_field.h"
#include "shader/launch.h"

namespace vgpu {
namespace {

constexpr u64 kLongestInstruction = 4 * kLongestInstructionWords;
constexpr u32 kInstructionsAfterBranch = 20;  // enough for the most wait states that any rule asks for
constexpr size_t kMostRemembered = 1 << 18;

// By their bytes, since the kernels of a library repeat each other, and disassembling takes the most time.
using Decoded = std::unordered_map<std::string, std::unique_ptr<Instruction>>;

const Instruction& decodeFirst(Decoded& decoded, std::string_view code, u32 laneCount) {
  for (u64 size = 4; size <= kLongestInstruction; size += 4) {
    const auto known = decoded.find(std::string(code.substr(0, size)));
    if (known != decoded.end()) return *known->second;
  }
  u32 words[kLongestInstructionWords] = {};
  code.copy(reinterpret_cast<char*>(words), sizeof words);
  std::unique_ptr<Instruction> instruction = decodeWords(words, laneCount);
  const std::string bytes(code.substr(0, instruction->size));
  return *(decoded[bytes] = std::move(instruction));
}

bool neverGoesOn(const Instruction& instruction) {
  return isNamedAny(instruction, {"s_branch", "s_endpgm", "s_setpc", "s_swappc", "s_call", "s_rfe"});
}

class Scan {
 public:
  Scan(std::string_view code, const KernelDescriptor* descriptor)
      : code_(code),
        laneCount_(descriptor ? descriptor->laneCount() : target().waveSize),
        decoded_(byLaneCount_[laneCount_]) {
    if (decoded_.size() > kMostRemembered) decoded_.clear();
    History history{descriptor ? registerCounts(*descriptor) : RegisterCounts{}, {}, {}};
    for (u64 offset = 0; offset < code.size();) {
      const Instruction& instruction = decodeFirst(decoded_, code.substr(offset), laneCount_);
      if (!instruction.refusal.empty()) note(instruction.refusal, instruction, offset);
      const bool passes = descriptor && obeysRules(instruction, offset, history);
      offset += instruction.size;
      if (passes && isNamedAny(instruction, {"s_branch", "s_cbranch"}))
        takeBranch(instruction, offset, history);
      if (descriptor && (!passes || neverGoesOn(instruction))) history = {history.registers, {}, {}};
    }
  }

  std::string lines() const {
    std::string text;
    for (const auto& entry : firstOfKind_) text += "\t" + entry.second + "\n";
    return text;
  }

 private:
  void note(const std::string& reason, const Instruction& instruction, u64 offset) {
    const std::string& text = instruction.text;
    firstOfKind_.emplace(reason.substr(0, reason.find('`')) + text.substr(0, text.find(' ')),
                         reason + ": `" + text + "` at +" + hexadecimal(offset));
  }

  bool obeysRules(const Instruction& instruction, u64 offset, History& history) {
    if (!instruction.refusal.empty()) return false;
    try {
      follow(instruction, history);
      return true;
    } catch (const BrokenRule& broken) {
      note(broken.reason, instruction, offset);
      return false;
    }
  }

  void takeBranch(const Instruction& branch, u64 end, History history) {
    followJump(branch, history);
    u64 offset = end + branch.offsets[0];
    for (u32 left = kInstructionsAfterBranch; left > 0 && offset < code_.size(); left--) {
      const Instruction& instruction = decodeFirst(decoded_, code_.substr(offset), laneCount_);
      if (!obeysRules(instruction, offset, history) || neverGoesOn(instruction)) return;
      offset += instruction.size;
    }
  }

  static thread_local std::map<u32, Decoded> byLaneCount_;
  std::string_view code_;
  u32 laneCount_;
  Decoded& decoded_;
  std::map<std::string, std::string> firstOfKind_;
};

thread_local std::map<u32, Decoded> Scan::byLaneCount_;

}  // namespace
}  // namespace vgpu

// A line for each kind of refusal, until the thread's next call. Given the kernel's descriptor, the strict
// checks are applied too, from top to bottom and for a short way after each branch.
extern "C" [[gnu::visibility("default")]] const char* vgpu_scan_code(
    const char* code, uint64_t size, const vgpu::KernelDescriptor* descriptor) {
  thread_local std::string text;
  text = vgpu::Scan({code, size}, descriptor).lines();
  return text.c_str();
}
