// What is mapped on one GPU. A GPU address often differs from the host's address of the same byte.
#pragma once

#include <atomic>
#include <map>
#include <shared_mutex>

#include "common/gpu_memory.h"

namespace vgpu {

class PageTable final : public GpuMemory {
 public:
  struct Span {
    u8* host;
    u64 size;
  };

  // False if something else is mapped there.
  bool map(const Mapping& mapping);
  // Does nothing unless `address` is where `host` is mapped.
  void unmap(u64 address, const u8* host);

  Mapping find(u64 address, Access access) const override;
  u64 generation() const override { return generation_.load(std::memory_order_acquire); }

  // As much of the range as lies in one mapping.
  Span span(u64 address, u64 size, Access access) const;

  void read(u64 address, void* into, u64 size, Access access = Access::Read) const;

  // An object that lies in one mapping. A const type asks only to read it.
  template <class T>
  T& at(u64 address) const {
    constexpr Access access = std::is_const_v<T> ? Access::Read : Access::Write;
    Span found = span(address, sizeof(T), access);
    if (found.size < sizeof(T)) throw MemoryFault{address + found.size, access, false};
    return *reinterpret_cast<T*>(found.host);
  }

 private:
  mutable std::shared_mutex mutex_;
  std::map<u64, Mapping> mappings_;
  std::atomic<u64> generation_{0};
};

}  // namespace vgpu
