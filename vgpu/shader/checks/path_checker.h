// Holds the path that each wave takes against the rules.
//
// The rules depend on the instructions alone, never on data. So a stretch of code from one jump to the next
// is checked once for each history with which a wave comes to it, and other waves only follow a pointer.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <set>

#include "shader/checks/rules.h"

namespace vgpu {

// The start of a stretch of code, as a wave comes to it.
struct Checkpoint {
  // A way to leave the stretch that has been found to be in order.
  struct Exit {
    const Instruction* last;
    const Checkpoint* to;
    const Exit* other;
  };

  Checkpoint() = default;
  Checkpoint(const Instruction* first, History history) : first(first), history(std::move(history)) {}

  bool operator<(const Checkpoint& other) const {
    return std::tie(first, history) < std::tie(other.first, other.history);
  }

  const Instruction* first = nullptr;  // null at the end of the kernel
  History history;
  mutable std::atomic<const Exit*> exits{nullptr};
};

// Shared by all threads. It points to decoded instructions, and must not outlive them.
class PathChecker {
 public:
  const Checkpoint* start(const Instruction* entry, const RegisterCounts& registers);

  // A wave has run from `from` up to `last`, and goes on at `next`. Throws BrokenRule. The result is `spare`,
  // which is the wave's own, if no more can be remembered.
  const Checkpoint* advance(const Checkpoint& from, const Instruction* last, const Instruction* next,
                            Checkpoint& spare) {
    for (const Checkpoint::Exit* exit = from.exits.load(std::memory_order_acquire); exit;
         exit = exit->other) {
      if (exit->last == last && exit->to->first == next) return exit->to;
    }
    return check(from, last, next, spare);
  }

 private:
  const Checkpoint* check(const Checkpoint& from, const Instruction* last, const Instruction* next,
                          Checkpoint& spare);

  std::mutex mutex_;
  std::set<Checkpoint> checkpoints_;
  std::deque<Checkpoint::Exit> exits_;
};

}  // namespace vgpu
