// The machine code that starts hipx in a running process.
//
// One thread of that process is sent through `hipx_detour`, which starts a new thread, puts every register
// back and resumes by itself: so nothing is harmed if hipx dies meanwhile. The new thread opens libhipx_sdk,
// and calls hipx_attach in runtime/startup/attachment.cpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>

namespace hipx::addon {

// It lies on top of the borrowed thread's stack. Above it are the address to resume at, and the 128 bytes
// that the interrupted function may be using. The new thread gets a copy, at `page`. Addresses are the
// process's.
struct Request {
  uint64_t refusal;  // these two are results: a text, and pthread_create's error
  uint64_t threadError;
  uint64_t page;
  uint64_t attach;  // 0 if libhipx_sdk has yet to be opened
  uint64_t createThread;
  uint64_t detachThread;
  uint64_t errnoLocation;
  uint64_t dlopen;
  uint64_t dlsym;
  uint64_t dlerror;
  uint64_t host;
  uint64_t thread;
  uint64_t blockedSignals;
  uint64_t earlierSignals;
  timespec timeToReadRefusal;
  char symbol[16];
  char channel[48];
  char library[4096 - 192];
};
static_assert(sizeof(Request) == 4096 && offsetof(Request, symbol) == 128);

constexpr uint64_t kRedZoneBytes = 128;

}  // namespace hipx::addon

extern "C" const char hipx_detour[], hipx_detour_end[];
