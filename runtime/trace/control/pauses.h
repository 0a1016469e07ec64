// When `hipx trace` collects: within its periods of time, and unless the program has paused it through ROCTx.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace hipx::trace {

// `periods` has DELAY:DURATION:REPEAT in nanoseconds, with commas between them; a REPEAT of 0 is for ever.
// They start at `origin` on CLOCK_MONOTONIC, or now. Each text may be null. False, with the reason in
// hipx_error, if one is wrong.
bool followPauses(const char* periods, const char* origin, bool startsPaused);
void ignorePauses();

// Whether collecting may stop and then start again.
bool hasSeveralPeriods();

// For a trace's description: a JSON object, or nothing if there are no periods and it starts unpaused.
std::string describePauses();

// What the program asks for. Thread 0 stands for all.
void setPaused(uint64_t thread, bool isPaused);

extern std::atomic<bool> mayBePaused __attribute__((visibility("hidden")));
bool decidePause();

// For the calling thread. The answer stays the same until its outermost call has returned.
inline bool isPaused() { return mayBePaused.load(std::memory_order_relaxed) && decidePause(); }

}  // namespace hipx::trace
