#include "driver/page_table.h"

#include <algorithm>
#include <cstring>
#include <mutex>

namespace vgpu {

bool PageTable::map(const Mapping& mapping) {
  std::unique_lock lock(mutex_);
  auto after = mappings_.lower_bound(mapping.address + mapping.size);
  if (after != mappings_.begin()) {
    const Mapping& last = std::prev(after)->second;
    if (last.address == mapping.address && last.host == mapping.host) return true;
    if (last.address + last.size > mapping.address) return false;
  }
  mappings_.emplace(mapping.address, mapping);
  return true;
}

void PageTable::unmap(u64 address, const u8* host) {
  std::unique_lock lock(mutex_);
  auto found = mappings_.find(address);
  if (found == mappings_.end() || found->second.host != host) return;
  mappings_.erase(found);
  generation_++;
}

Mapping PageTable::find(u64 address, Access access) const {
  std::shared_lock lock(mutex_);
  auto after = mappings_.upper_bound(address);
  if (after == mappings_.begin()) throw MemoryFault{address, access, false};
  const Mapping& mapping = std::prev(after)->second;
  if (address - mapping.address >= mapping.size) throw MemoryFault{address, access, false};
  if ((access == Access::Write && !mapping.writable) || (access == Access::Execute && !mapping.executable)) {
    throw MemoryFault{address, access, true};
  }
  return mapping;
}

PageTable::Span PageTable::span(u64 address, u64 size, Access access) const {
  Mapping mapping = find(address, access);
  u64 offset = address - mapping.address;
  return {mapping.host + offset, std::min(size, mapping.size - offset)};
}

void PageTable::read(u64 address, void* into, u64 size, Access access) const {
  for (u64 done = 0; done < size;) {
    Span part = span(address + done, size - done, access);
    memcpy(static_cast<u8*>(into) + done, part.host, part.size);
    done += part.size;
  }
}

}  // namespace vgpu
