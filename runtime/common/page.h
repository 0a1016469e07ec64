// Rounding to pages and to words.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hipx {

constexpr size_t kPageBytes = 4096;

inline char* pageAt(const void* address) {
  return reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(address) & ~(kPageBytes - 1));
}

constexpr size_t paddedTo4(size_t bytes) { return (bytes + 3) & ~size_t{3}; }
constexpr size_t paddedTo8(size_t bytes) { return (bytes + 7) & ~size_t{7}; }

}  // namespace hipx
