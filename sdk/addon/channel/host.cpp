#include "host.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <system_error>

#include "bridge/spin.h"

namespace hipx::addon {

using namespace bridge;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

namespace {

constexpr auto kSlice = 1ms;
// After that a thread of its own waits for work, and waking Node through it takes three times as long.
constexpr int kMostEmptySlices = 20;
constexpr int kQuickAnswers = 32;

void initializeRobust(pthread_mutex_t& mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

uint32_t stateOf(const Slot& slot) { return slot.message.state.load() & kStateMask; }

}  // namespace

Host::Host() {
  const int file = memfd_create("hipx", MFD_CLOEXEC);
  const bool isSized =
      file >= 0 && fchmod(file, S_IRUSR | S_IWUSR) == 0 && ftruncate(file, sizeof(Channel)) == 0;
  void* memory =
      isSized ? mmap(nullptr, sizeof(Channel), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  if (memory == MAP_FAILED) {
    const int error = errno;
    throw std::system_error(
        error, std::generic_category(),
        "cannot make " + std::to_string((sizeof(Channel) >> 20) + 1) + " MiB of shared memory");
  }
  path_ = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file);

  channel_ = static_cast<Channel*>(memory);
  Lifeline& lifeline = channel_->lifeline;
  lifeline.protocolVersion = kProtocolVersion;
  lifeline.hostPid = getpid();
  lifeline.heartbeat = 1;
  initializeRobust(lifeline.hostAlive);
  pthread_mutex_lock(&lifeline.hostAlive);
  initializeRobust(channel_->starterAlive);
  for (pthread_mutex_t& owner : channel_->slotOwners) initializeRobust(owner);
  for (pthread_mutex_t& owner : channel_->ringOwners) initializeRobust(owner);
}

void Host::noteProgress(uint32_t subscription) {
  runningSubscription.store(subscription, std::memory_order_relaxed);
  progress.store(progress.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

bool Host::beginServing(uint32_t slot) {
  const Message& message = channel_->slots[slot].message;
  if (stateOf(channel_->slots[slot]) != kRequest || serving_[slot]) return false;
  serving_[slot] = true;
  requesterCpu_ = message.cpu;
  noteProgress(message.subscription);
  return true;
}

void Host::takeFlags() {
  for (uint64_t words = channel_->flaggedWords.exchange(0); words != 0; words &= words - 1) {
    const int word = __builtin_ctzll(words);
    for (uint64_t bits = channel_->flaggedSlots[word].exchange(0); bits != 0; bits &= bits - 1)
      flagged_.push_back(word * 64 + __builtin_ctzll(bits));
  }
}

// Goes round the polled slots and then through all that are flagged, so that no thread starves.
int32_t Host::findWork() {
  if (channel_->ringIsFilling.load() != 0) {
    channel_->ringIsFilling.store(0);
    return kRingFilling;
  }
  const uint32_t polled = channel_->polledSlotsUsed.load();
  for (uint32_t tried = 0;; tried++) {
    while (!flagged_.empty()) {
      const uint32_t slot = flagged_.front();
      flagged_.pop_front();
      if (beginServing(slot)) return static_cast<int32_t>(slot);
    }
    if (tried > polled) break;
    cursor_ = cursor_ < polled ? cursor_ + 1 : 0;
    if (cursor_ < polled && beginServing(cursor_)) return static_cast<int32_t>(cursor_);
    if (cursor_ == polled && channel_->flaggedWords.load() != 0) takeFlags();
  }
  return kIdle;
}

template <class Poll>
int32_t Host::wait(Poll poll, Clock::time_point until) {
  const auto publish = [](auto& word, auto value) {
    if (word.load(std::memory_order_relaxed) != value) word.store(value);
  };
  const int cpu = sched_getcpu();
  publish(channel_->hostCpu, cpu);
  int32_t outcome = kIdle;
  const auto hasCome = [&] { return (outcome = poll()) != kIdle; };
  // Spinning on the core of the program's thread would only keep it from running.
  if (!spinner_.poll(hasCome, until, requesterCpu_ == cpu)) {
    publish(channel_->isCrowded, uint32_t{spinner_.isCrowded()});
    const auto left = until - Clock::now();
    if (left <= 0s) return poll();
    channel_->hostAsleep.store(1);
    if (!hasCome()) futexWait(channel_->hostAsleep, 1, left);
    channel_->hostAsleep.store(0);
    spinner_.noteWoken();
    if (outcome == kIdle && !hasCome()) return kIdle;
  }
  spinner_.noteWork();
  return outcome;
}

void Host::post(uint32_t slot, uint32_t state) {
  std::atomic<uint32_t>& word = channel_->slots[slot].message.state;
  if ((word.exchange(state) & kThreadAsleep) == 0) return;
  futexWakeAll(word);
  quickAnswersLeft_ = 0;
}

void Host::beginSlice() { sliceEnd_ = Clock::now() + kSlice; }

void Host::finish(uint32_t slot, uint8_t flags) {
  // Right before the state, or the polling thread would take the cache line back in between.
  channel_->slots[slot].message.flags = flags;
  post(slot, kDone);
  serving_[slot] = false;
  noteProgress(0);
}

int32_t Host::next(int32_t doneSlot, uint8_t flags) {
  if (doneSlot >= 0) finish(doneSlot, flags);
  // An answer that finds its thread still spinning took little time, so the clock can go unread for a while.
  if (doneSlot >= 0 && quickAnswersLeft_-- > 0) {
    int32_t outcome = kIdle;
    if (pollBriefly([&] { return (outcome = findWork()) != kIdle; })) return outcome;
  }
  quickAnswersLeft_ = kQuickAnswers;
  while (Clock::now() < sliceEnd_) {
    const int32_t outcome = wait([this] { return findWork(); }, sliceEnd_);
    if (outcome == kIdle) continue;
    emptySlices_ = 0;
    return outcome;
  }
  noteProgress(0);
  return emptySlices_++ < kMostEmptySlices || !flagged_.empty() ? kSliceOver : kIdle;
}

void Host::sendCommand(uint32_t slot) { post(slot, kCommand); }

int32_t Host::awaitReply(uint32_t slot, bool serveOthers) {
  const uint32_t subscription = channel_->slots[slot].message.subscription;
  const auto poll = [&]() -> int32_t {
    if (stateOf(channel_->slots[slot]) == kReply) return kReplied;
    return serveOthers ? findWork() : kIdle;
  };
  for (runningSubscription.store(subscription, std::memory_order_relaxed);;) {
    const int32_t outcome = wait(poll, Clock::now() + 50ms);
    if (outcome != kIdle) return outcome;
    if (!hasLivingOwner(channel_->slotOwners[slot])) return kThreadDied;
    // A real function may take as long as it likes, unless that holds up another thread, which it may be
    // waiting for.
    if (!hasOtherReply(slot)) noteProgress(subscription);
  }
}

// Whether a hook further down JavaScript's stack has got its reply, and only waits for this hook to return.
bool Host::hasOtherReply(uint32_t slot) const {
  for (uint32_t other = 0; other < kSlotCount; other++) {
    if (other != slot && serving_[other] && stateOf(channel_->slots[other]) == kReply) return true;
  }
  return false;
}

bool Host::hasNewWork() const {
  for (uint32_t slot = 0; slot < channel_->polledSlotsUsed.load(); slot++) {
    if (stateOf(channel_->slots[slot]) == kRequest) return true;
  }
  return channel_->flaggedWords.load() != 0 || channel_->ringIsFilling.load() != 0;
}

bool Host::isAwaited() const {
  for (uint32_t slot = 0; slot < kSlotCount; slot++) {
    if (hasLivingOwner(channel_->slotOwners[slot]) && stateOf(channel_->slots[slot]) != kDone) return true;
  }
  return channel_->ringIsFilling.load() != 0;
}

}  // namespace hipx::addon
