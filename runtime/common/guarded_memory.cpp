#include "common/guarded_memory.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "common/page.h"

namespace hipx {
namespace {

struct StackBounds {
  uintptr_t low, high;
};

StackBounds findStack() {
  pthread_attr_t attributes;
  void* low = nullptr;
  size_t size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {1, 1};
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(low), reinterpret_cast<uintptr_t>(low) + size};
}

thread_local StackBounds stack;

// Most pointer arguments lead to a caller's local variable, which needs no system call.
bool isInLiveStack(const void* start, size_t size) {
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  const auto address = reinterpret_cast<uintptr_t>(start);
  return stack.low <= here && here <= address && address < stack.high && size <= stack.high - address;
}

// Not memcpy, which a sanitizer would check: a tool may look past the end of a variable.
void copyUnchecked(void* to, const void* from, size_t size) {
  auto* out = static_cast<volatile char*>(to);
  const auto* in = static_cast<const volatile char*>(from);
  using Word [[gnu::aligned(1), gnu::may_alias]] = uint64_t;
  size_t at = 0;
  for (; at + sizeof(Word) <= size; at += sizeof(Word)) {
    *reinterpret_cast<volatile Word*>(out + at) = *reinterpret_cast<const volatile Word*>(in + at);
  }
  using HalfWord [[gnu::aligned(1), gnu::may_alias]] = uint32_t;
  if (at + sizeof(HalfWord) <= size) {
    *reinterpret_cast<volatile HalfWord*>(out + at) = *reinterpret_cast<const volatile HalfWord*>(in + at);
    at += sizeof(HalfWord);
  }
  for (; at < size; at++) out[at] = in[at];
}

// The kernel checks both ends. Unlike process_vm_readv, this needs no permission and reaches device memory.
bool copyThroughPipe(char* to, const char* from, size_t size) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) return false;
  size_t done = 0;
  while (done < size) {
    const long written = syscall(SYS_write, ends[1], from + done, size - done);
    if (written <= 0 || syscall(SYS_read, ends[0], to + done, written) != written) break;
    done += written;
  }
  close(ends[0]);
  close(ends[1]);
  return done == size;
}

bool copyThroughKernel(void* to, const void* from, size_t size) {
  const iovec local{to, size};
  const iovec remote{const_cast<void*>(from), size};
  const long copied = syscall(SYS_process_vm_readv, getpid(), &local, 1, &remote, 1, 0);
  return copied == static_cast<long>(size) ||
         copyThroughPipe(static_cast<char*>(to), static_cast<const char*>(from), size);
}

__attribute__((noinline)) bool copyWithCare(void* to, const void* from, size_t size, const void* suspect) {
  if (size == 0) return true;
  if (reinterpret_cast<uintptr_t>(suspect) < kPageBytes) return false;
  const int savedErrno = errno;
  if (stack.high == 0) stack = findStack();
  bool copied = isInLiveStack(suspect, size);
  if (copied) {
    copyUnchecked(to, from, size);
  } else {
    copied = copyThroughKernel(to, from, size);
  }
  errno = savedErrno;
  return copied;
}

__attribute__((always_inline)) inline bool copy(void* to, const void* from, size_t size,
                                                const void* suspect) {
  return isInLiveStack(suspect, size) ? (copyUnchecked(to, from, size), true)
                                      : copyWithCare(to, from, size, suspect);
}

}  // namespace

bool readGuarded(void* to, const void* from, size_t size) { return copy(to, from, size, from); }

bool writeGuarded(void* to, const void* from, size_t size) { return copy(to, from, size, to); }

ptrdiff_t readTextGuarded(char* to, const char* from, size_t capacity) {
  size_t length = 0;
  // Most text is short. No piece crosses a page, as the next one may be unmapped.
  for (size_t wanted = 256; length < capacity; wanted = kPageBytes) {
    const size_t restOfPage = kPageBytes - reinterpret_cast<uintptr_t>(from + length) % kPageBytes;
    const size_t piece = std::min({wanted, restOfPage, capacity - length});
    if (!readGuarded(to + length, from + length, piece)) return -1;
    if (const void* end = memchr(to + length, 0, piece)) return static_cast<const char*>(end) - to;
    length += piece;
  }
  return static_cast<ptrdiff_t>(length);
}

}  // namespace hipx
