#include "trace/control/pauses.h"

#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>

#include "common/boot_time.h"
#include "common/guarded.h"
#include "common/messages.h"
#include "common/text.h"
#include "gpu/queues/submitter.h"
#include "hooks/thread_state.h"

namespace hipx::trace {

std::atomic<bool> mayBePaused{false};

namespace {

constexpr uint64_t kNever = UINT64_MAX;

struct Period {
  uint64_t delay = 0;
  uint64_t duration = 0;
  uint64_t repeat = 0;
};

struct Verdict {
  bool isPaused;
  uint64_t until;
};

struct Pauses {
  bool areFollowed = false;
  std::vector<Period> periods;
  uint64_t origin = 0;
  bool startsPaused = false;
  std::optional<bool> ofAllThreads;
  std::map<uint64_t, bool> byThread;

  Verdict byTime(uint64_t now) const {
    if (periods.empty()) return {false, kNever};
    __uint128_t start = origin;
    for (const auto& [delay, duration, repeat] : periods) {
      const __uint128_t cycle = __uint128_t{delay} + duration;
      const __uint128_t done = now > start ? (now - start) / cycle : 0;
      if (repeat == 0 || done < repeat) {
        const __uint128_t opens = start + done * cycle + delay;
        const __uint128_t until = now < opens ? opens : opens + duration;
        return {now < opens, static_cast<uint64_t>(std::min<__uint128_t>(until, kNever))};
      }
      start += repeat * cycle;
    }
    return {true, kNever};
  }

  bool byProgram(uint64_t thread) const {
    const auto own = byThread.find(thread);
    return own != byThread.end() ? own->second : ofAllThreads.value_or(startsPaused);
  }
};
Guarded<Pauses> allPauses;
std::atomic<uint32_t> version{1};

uint64_t monotonicTime() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

void announce(const Pauses& pauses) {
  version++;
  mayBePaused =
      pauses.areFollowed && (!pauses.periods.empty() || !pauses.byThread.empty() || pauses.byProgram(0));
}

}  // namespace

bool followPauses(const char* periods, const char* origin, bool startsPaused) {
  std::vector<Period> parsed;
  for (const std::string& text : periods != nullptr ? split(periods, ',') : std::vector<std::string>()) {
    Period& period = parsed.emplace_back();
    // NOLINTNEXTLINE(cert-err34-c): a number that is too large becomes the largest
    const int found = sscanf(text.c_str(), "%" SCNu64 ":%" SCNu64 ":%" SCNu64, &period.delay,
                             &period.duration, &period.repeat);
    if (found != 3 || period.duration == 0 || text.find_first_not_of("0123456789:") != std::string::npos)
      return fail("HIPX_TRACE_PERIODS must hold DELAY:DURATION:REPEAT, in whole nanoseconds"), false;
  }
  gpu::pauseTest = isPaused;
  const auto pauses = allPauses.lock();
  pauses->areFollowed = true;
  pauses->periods = std::move(parsed);
  pauses->origin = origin != nullptr ? strtoull(origin, nullptr, 10) : monotonicTime();
  pauses->startsPaused = startsPaused;
  announce(*pauses);
  return true;
}

void ignorePauses() {
  const auto pauses = allPauses.lock();
  pauses->areFollowed = false;
  announce(*pauses);
}

bool hasSeveralPeriods() {
  const auto pauses = allPauses.lock();
  return pauses->periods.size() > 1 || (pauses->periods.size() == 1 && pauses->periods[0].repeat != 1);
}

std::string describePauses() {
  using std::to_string;
  const auto pauses = allPauses.lock();
  if (pauses->periods.empty() && !pauses->startsPaused) return {};
  std::string list;
  for (const auto& [delay, duration, repeat] : pauses->periods) {
    list += (list.empty() ? "[" : ",[") + to_string(delay) + ',' + to_string(duration) + ',' +
            to_string(repeat) + ']';
  }
  return R"({"periods":[)" + list + R"(],"periodsStarted":")" +
         to_string(pauses->origin + bootTime() - monotonicTime()) + R"("})";
}

void setPaused(uint64_t thread, bool isPaused) {
  constexpr size_t kMostThreads = 1 << 16;
  const auto pauses = allPauses.lock();
  if (thread == 0) {
    pauses->ofAllThreads = isPaused;
    pauses->byThread.clear();
  } else if (pauses->byThread.size() < kMostThreads || pauses->byThread.count(thread) != 0) {
    pauses->byThread[thread] = isPaused;
  }
  announce(*pauses);
}

bool decidePause() {
  static thread_local struct {
    Verdict verdict;
    uint64_t call;
    uint32_t version;
  } last;
  const hooks::ThreadState& thread = hooks::currentThread();
  if (last.version != 0 && last.call == thread.completedCalls) return last.verdict.isPaused;
  last.call = thread.completedCalls;
  if (last.version == version && (last.verdict.until == kNever || monotonicTime() < last.verdict.until))
    return last.verdict.isPaused;
  const auto pauses = allPauses.lock();
  last.version = version;
  last.verdict = pauses->byProgram(thread.tid) ? Verdict{true, kNever} : pauses->byTime(monotonicTime());
  return last.verdict.isPaused;
}

}  // namespace hipx::trace
