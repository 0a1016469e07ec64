// A call's id and its hooks' state. Both are made only when asked for.
#pragma once

#include <hipx/abi/hooks.h>

#include <vector>

namespace hipx::hooks {

// Beside HIPX_CALL_SKIPPED.
constexpr uint32_t kCallHasId = 2;
constexpr uint32_t kCallHasState = 4;

// Uses of hipx_call::reserved.
constexpr size_t kStickyErrorBeforeCall = 0;
constexpr size_t kCallIdWords = 1;

// Zeroed, and there until the call ends.
void* allocateForCall(hipx_call* call, size_t size);

// One for each thread. Its memory is reused from call to call, so that steady calls allocate nothing.
class CallStorage {
 public:
  uint64_t newId();

  // `depth` tells nested calls apart. `isFirstUse` says that this call has asked for nothing yet.
  void* state(uint32_t depth, bool isFirstUse, const void* key, size_t size);

  // After a fork, when its thread may have been in the middle of changing it.
  void abandon() { new (this) CallStorage(); }

 private:
  struct Entry {
    const void* key;
    std::vector<max_align_t> memory;
  };
  struct Level {
    std::vector<Entry> entries;
    size_t used = 0;
    bool isOversized = false;
  };

  uint64_t nextId_ = 0;
  uint64_t idsLeft_ = 0;
  std::vector<Level> levels_;
};

}  // namespace hipx::hooks
