// Decides how long the host polls for work before it sleeps. Waking takes tens of microseconds, so polling
// pays while calls come often and a core is free. On a core that others want, it only costs the host its
// turn.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include "bridge/spin.h"

namespace hipx::addon {

class Spinner {
 public:
  using Clock = std::chrono::steady_clock;

  // Call it when a wait has found work.
  void noteWork() {
    if (waitingSince_ == Clock::time_point{}) return;
    shortWaits_ = shortWaits_ << 1 | (lastSeen_ - waitingSince_ < kLongestPoll ? 1 : 0);
    waitingSince_ = {};
  }

  void noteWoken() { lastSeen_ = Clock::now(); }

  bool isCrowded() const { return lastSeen_ < crowdedUntil_; }

  // A wait may go on through several calls, each of which ends by `until`.
  template <class Predicate>
  bool poll(Predicate hasCome, Clock::time_point until, bool isInVain) {
    lastSeen_ = Clock::now();
    if (waitingSince_ == Clock::time_point{}) waitingSince_ = lastSeen_;
    const bool isBusy = (shortWaits_ & kRecentWaits) != 0;
    const auto length = isCrowded() ? bridge::kCrowdedPoll : isBusy ? kLongestPoll : kUsualPoll;
    for (const auto end = std::min(until, waitingSince_ + length); !isInVain && lastSeen_ < end;) {
      const bool isDone = bridge::pollBriefly(hasCome);
      const auto before = std::exchange(lastSeen_, Clock::now());
      if (lastSeen_ - before > kLostTurn) noteLostTurn();
      if (isDone) return true;
    }
    return false;
  }

 private:
  static constexpr std::chrono::microseconds kUsualPoll{20}, kLongestPoll{500}, kLostTurn{500};
  static constexpr std::chrono::milliseconds kLeastRest{20}, kLongestRest{2000};
  static constexpr unsigned kRecentWaits = 0b1111;

  // One lost turn may be chance. While they go on, the host tries less and less often.
  void noteLostTurn() {
    const bool isAgain = lastSeen_ < crowdedUntil_ + std::max<Clock::duration>(rest_, 5 * kLeastRest);
    rest_ = isAgain ? std::min(4 * rest_, kLongestRest) : kLeastRest;
    crowdedUntil_ = lastSeen_ + rest_;
  }

  Clock::time_point waitingSince_, lastSeen_, crowdedUntil_;
  std::chrono::milliseconds rest_ = kLeastRest;
  unsigned shortWaits_ = 0;  // a bit for each wait, with the latest lowest
};

}  // namespace hipx::addon
