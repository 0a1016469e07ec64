#include "shader/checks/path_checker.h"

namespace vgpu {
namespace {

// Loads that are skipped or not, depending on data, can multiply the histories without end.
constexpr size_t kMaxCheckpoints = 1 << 18;

}  // namespace

void follow(const Instruction& instruction, History& history) {
  checkRegisters(instruction, history.registers);
  checkWaits(instruction, history.loads);
  (target().has(kRdna3Instructions) ? rdna::checkHazards : checkWaitStates)(instruction, history.recent);
  // The driver's own handler runs first, which is long, and waits for its scalar loads.
  if (isNamed(instruction, "s_trap")) history = {history.registers, {}, {}};
}

// Where two paths meet, LLVM's recogniser may look back along the longer one alone. So libraries hold code
// that is short of wait states when it skips a block.
void followJump(const Instruction& jump, History& history) {
  if (isNamed(jump, "s_cbranch") && jump.offsets[0] > 0) history.recent.clear();
}

const Checkpoint* PathChecker::start(const Instruction* entry, const RegisterCounts& registers) {
  const std::lock_guard lock(mutex_);
  return &*checkpoints_.emplace(entry, History{registers, {}, {}}).first;
}

const Checkpoint* PathChecker::check(const Checkpoint& from, const Instruction* last, const Instruction* next,
                                     Checkpoint& spare) {
  History history = from.history;
  for (const Instruction* instruction = from.first;;
       instruction = instruction->next.load(std::memory_order_acquire)) {
    follow(*instruction, history);
    if (instruction == last) break;
  }
  followJump(*last, history);
  if (next == nullptr) history = {};

  const std::lock_guard lock(mutex_);
  if (checkpoints_.size() >= kMaxCheckpoints && checkpoints_.count({next, history}) == 0) {
    spare.first = next;
    spare.history = std::move(history);
    return &spare;
  }
  const Checkpoint* to = &*checkpoints_.emplace(next, std::move(history)).first;
  if (&from != &spare) {
    from.exits.store(&exits_.emplace_back(Checkpoint::Exit{last, to, from.exits.load()}),
                     std::memory_order_release);
  }
  return to;
}

}  // namespace vgpu
