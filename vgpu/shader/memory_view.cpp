#include "shader/memory_view.h"

#include <cstring>

namespace vgpu {

const Mapping& MemoryView::fetch(u64 address, Access access) {
  return recent_[nextVictim_++ % recent_.size()] = memory_.find(address, access);
}

void MemoryView::read(u64 address, void* to, u64 size) {
  if (const u8* host = translate(address, size, Access::Read)) {
    memcpy(to, host, size);
    return;
  }
  for (u64 i = 0; i < size; i++) static_cast<u8*>(to)[i] = *translate(address + i, 1, Access::Read);
}

void MemoryView::write(u64 address, const void* from, u64 size) {
  if (u8* host = translate(address, size, Access::Write)) {
    memcpy(host, from, size);
    return;
  }
  for (u64 i = 0; i < size; i++) *translate(address + i, 1, Access::Write) = static_cast<const u8*>(from)[i];
}

void MemoryView::forgetUnmapped() {
  const u64 generation = memory_.generation();
  if (generation == generation_) return;
  generation_ = generation;
  recent_ = {};
}

}  // namespace vgpu
