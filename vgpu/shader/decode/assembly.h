// One line of disassembly, taken apart. A definition takes from it what it understands, and whatever is
// left over stops the kernel.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shader/instruction.h"

namespace vgpu {

class Assembly {
 public:
  // `text` must outlive this. `encoding` holds the instruction's first 8 bytes.
  Assembly(std::string_view text, u64 encoding, u32 laneCount);

  // Without the suffix that names the encoding.
  std::string_view mnemonic() const { return mnemonic_; }
  bool isDpp() const { return dpp_; }
  u64 encoding() const { return encoding_; }
  u32 laneCount() const { return laneCount_; }

  // What follows "::" in a dual-issue instruction. The rest of this class sees only what precedes it.
  Assembly secondHalf() const { return {secondHalf_, encoding_, laneCount_}; }

  bool hasOperand() const { return nextOperand_ < operands_.size(); }
  Operand takeOperand(Type type);

  bool takeFlag(std::string_view name) { return takeModifier(name).has_value(); }
  std::optional<std::string_view> takeModifier(std::string_view name);
  std::optional<i64> takeNumber(std::string_view name);
  // A list such as op_sel:[0,1,0], with element n at bit n * bitsEach.
  std::optional<u32> takeList(std::string_view name, u32 bitsEach = 1);
  // The 16-bit immediate, however it is spelled: vmcnt(0), hwreg(...), sendmsg(...).
  u16 takeImmediate();

  bool usesTrapTemporaries() const { return usesTrapTemporaries_; }
  void refuseLeftovers() const;

 private:
  void parseValue(std::string_view text, Operand& operand);

  std::string_view mnemonic_;
  std::string_view secondHalf_;
  u64 encoding_;
  u32 laneCount_;
  bool dpp_ = false;
  bool usesTrapTemporaries_ = false;
  std::vector<std::string_view> operands_;
  size_t nextOperand_ = 0;
  std::vector<std::string_view> modifiers_;
};

}  // namespace vgpu
