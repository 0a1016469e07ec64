#include "hooks/call/call_storage.h"

#include <atomic>
#include <cstring>

#include "hooks/thread_state.h"

namespace hipx::hooks {

uint64_t CallStorage::newId() {
  // Taken in blocks, so that threads rarely write the same memory.
  constexpr uint64_t kIdsInBlock = 4096;
  static std::atomic<uint64_t> firstFreeId{1};
  if (idsLeft_ == 0) {
    nextId_ = firstFreeId.fetch_add(kIdsInBlock, std::memory_order_relaxed);
    idsLeft_ = kIdsInBlock;
  }
  idsLeft_--;
  return nextId_++;
}

void* CallStorage::state(uint32_t depth, bool isFirstUse, const void* key, size_t size) {
  if (depth >= levels_.size()) levels_.resize(depth + 1);
  Level& level = levels_[depth];
  if (isFirstUse && level.isOversized) level = {};
  if (isFirstUse) level.used = 0;
  for (size_t i = 0; i < level.used; i++) {
    if (level.entries[i].key == key) return level.entries[i].memory.data();
  }
  if (level.used == level.entries.size()) level.entries.emplace_back();
  Entry& entry = level.entries[level.used];
  if (entry.memory.size() * sizeof(max_align_t) <= size) {
    constexpr size_t kMostKeptBytes = size_t{64} << 10;
    entry.memory.resize(size / sizeof(max_align_t) + 1);
    level.isOversized |= size > kMostKeptBytes;
  }
  entry.key = key;
  level.used++;
  return std::memset(entry.memory.data(), 0, size);
}

void* allocateForCall(hipx_call* call, size_t size) {
  // Any key will do that this call has not used. No object lies at so high an address.
  static thread_local uintptr_t lastKey = 0;
  return hipx_call_state(call, reinterpret_cast<void*>(--lastKey), size);
}

}  // namespace hipx::hooks

using hipx::hooks::threadPointers;

uint64_t hipx_call_id(hipx_call* call) {
  uint32_t* words = &call->reserved[hipx::hooks::kCallIdWords];
  uint64_t id = 0;
  if ((call->flags & hipx::hooks::kCallHasId) != 0) {
    std::memcpy(&id, words, sizeof id);
  } else {
    id = threadPointers.own->storage.newId();
    std::memcpy(words, &id, sizeof id);
    call->flags |= hipx::hooks::kCallHasId;
  }
  return id;
}

void* hipx_call_state(hipx_call* call, const void* key, size_t size) {
  const bool isFirstUse = (call->flags & hipx::hooks::kCallHasState) == 0;
  call->flags |= hipx::hooks::kCallHasState;
  return threadPointers.own->storage.state(threadPointers.own->depth, isFirstUse, key, size);
}
