// The host's side of the protocol, on Node's main thread.
#pragma once

#include <bitset>
#include <deque>
#include <string>

#include "bridge/protocol.h"
#include "spinner.h"

namespace hipx::addon {

// What `Host::next` and `Host::awaitReply` give, if not the number of a slot with a request.
enum Outcome : int32_t {
  kSliceOver = -1,  // let the event loop run, then come back
  kIdle = -2,       // nothing has come for several slices
  kRingFilling = -3,
  kReplied = -4,
  kThreadDied = -5,
};

class Host {
 public:
  // Throws std::system_error.
  Host();

  bridge::Channel& channel() const { return *channel_; }

  // By which other processes of this user open the channel.
  const std::string& path() const { return path_; }

  void beginSlice();

  // Lets the thread of `doneSlot` go on, if it is not negative, and waits for more work.
  int32_t next(int32_t doneSlot, uint8_t flags);

  // `flags` are the answer's MessageFlags.
  void finish(uint32_t slot, uint8_t flags);
  void sendCommand(uint32_t slot);

  // With `serveOthers`, also returns for other work, which the command may be waiting for.
  int32_t awaitReply(uint32_t slot, bool serveOthers);

  // Any thread may ask these. The first is quick, and enough while no hook runs. The second tells whether
  // any thread of the program waits for the host.
  bool hasNewWork() const;
  bool isAwaited() const;

  // For the watchdog.
  std::atomic<uint64_t> progress{0};
  std::atomic<uint32_t> runningSubscription{0};

 private:
  int32_t findWork();
  bool beginServing(uint32_t slot);
  void takeFlags();
  bool hasOtherReply(uint32_t slot) const;
  void post(uint32_t slot, uint32_t state);
  void noteProgress(uint32_t subscription);

  template <class Poll>
  int32_t wait(Poll poll, std::chrono::steady_clock::time_point until);

  bridge::Channel* channel_ = nullptr;
  std::string path_;
  std::bitset<bridge::kSlotCount> serving_;
  std::deque<uint32_t> flagged_;
  uint32_t cursor_ = 0;
  int32_t requesterCpu_ = -1;
  int quickAnswersLeft_ = 0;
  int emptySlices_ = 0;
  Spinner spinner_;
  std::chrono::steady_clock::time_point sliceEnd_;
};

}  // namespace hipx::addon
