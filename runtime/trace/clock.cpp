#include "trace/clock.h"

#include <cerrno>

#include "common/boot_time.h"
#include "common/read_file.h"

namespace hipx::trace {
namespace {

constexpr uint64_t kReachCycles = 1 << 17;     // about 50 µs
constexpr uint64_t kQuickReadingCycles = 500;  // a slower reading was interrupted
constexpr uint64_t kShortestBaselineNs = 2'000'000;
constexpr uint64_t kLongestBaselineNs = 100'000'000;  // a longer one may span a suspension

// The kernel chooses the counter only if it is steady, and the same on every core.
bool isCounterSteady() {
  static const bool isSteady = [] {
    const int savedErrno = errno;
    const std::string source = readFile("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    errno = savedErrno;
    return source == "tsc\n";
  }();
  return isSteady;
}

}  // namespace

uint64_t Clock::readAnew() {
  const bool isSteady = isCounterSteady();
  const uint64_t before = __builtin_ia32_rdtsc();
  const uint64_t time = bootTime();
  anchor_ = {__builtin_ia32_rdtsc(), time};
  reach_ = 0;
  if (!isSteady || anchor_.cycles - before > kQuickReadingCycles) return time;

  const uint64_t elapsed = time - baseline_.time;
  if (elapsed >= kShortestBaselineNs) {
    if (elapsed <= kLongestBaselineNs && anchor_.cycles > baseline_.cycles)
      rate_ = (elapsed << kRateShift) / (anchor_.cycles - baseline_.cycles);
    baseline_ = anchor_;
  }
  if (rate_ != 0) reach_ = kReachCycles;
  return time;
}

}  // namespace hipx::trace
