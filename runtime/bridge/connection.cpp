#include "bridge/connection.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "bridge/numbering.h"
#include "common/gaps.h"
#include "common/messages.h"
#include "common/page.h"
#include "hooks/reclaim.h"

namespace hipx::bridge {
namespace {

std::atomic<Channel*> mapped{nullptr};
std::atomic<Channel*> live{nullptr};
uint32_t ownNumber = 0;
std::atomic<uint32_t> generation{0};
Channel* left = nullptr;

// Null if it fails, with errno 0 if the channel is of another build.
Lifeline* mapStartOfChannel(const char* path, size_t bytes) {
  const int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  struct stat status{};
  const bool fits = fstat(file, &status) == 0 && status.st_size == sizeof(Channel);
  errno = 0;
  void* memory = fits ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  close(file);
  if (memory == MAP_FAILED) return nullptr;
  if (static_cast<Lifeline*>(memory)->protocolVersion != kProtocolVersion) {
    munmap(memory, bytes);
    return nullptr;
  }
  madvise(memory, bytes, MADV_DONTDUMP);
  return static_cast<Lifeline*>(memory);
}

Channel* mapChannel(const char* path) {
  auto* channel = reinterpret_cast<Channel*>(mapStartOfChannel(path, sizeof(Channel)));
  if (channel != nullptr && learnNumbering(*channel)) {
    ownNumber = ++channel->connectionCount;
    return channel;
  }
  if (channel == nullptr && errno != 0) {
    reportGap(HIPX_GAP_HOOKS, "process %d runs without TypeScript hooks: cannot open %s: %s", getpid(), path,
              describeError(errno));
    return nullptr;
  }
  if (channel != nullptr) munmap(channel, sizeof(Channel));
  reportGap(
      HIPX_GAP_HOOKS,
      "process %d runs without TypeScript hooks: its libhipx_sdk is from another build than the hipx command",
      getpid());
  return nullptr;
}

// A thread's list of robust mutexes leads through those that it holds here, so their pages have to stay.
void unmap(Channel* channel) {
  const bool isOwned =
      std::any_of(std::begin(channel->slotOwners), std::end(channel->slotOwners), hasLivingOwner) ||
      std::any_of(std::begin(channel->ringOwners), std::end(channel->ringOwners), hasLivingOwner);
  if (!isOwned) return void(munmap(channel, sizeof(Channel)));
  char* start = pageAt(channel);
  char* rest = pageAt(channel->slots) + kPageBytes;
  const size_t restBytes = start + sizeof(Channel) - rest;
  if (!hasLivingOwner(channel->lifeline.hostAlive)) madvise(rest, restBytes, MADV_REMOVE);
  munmap(rest, restBytes);
  munmap(start, pageAt(channel->slotOwners) - start);
}

}  // namespace

Channel* connectTo(const char* path) {
  Channel* channel = mapChannel(path);
  // Only now, long after the last thread of hipx's has stopped looking at it.
  if (Channel* earlier = std::exchange(left, nullptr)) hooks::retire([earlier] { unmap(earlier); });
  generation++;
  mapped = channel;
  live = channel;
  return channel;
}

uint32_t connectionNumber() { return ownNumber; }

Channel* connect() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    const char* path = secure_getenv(kChannelVariable);
    if (path != nullptr && *path != 0) connectTo(path);
  });
  return mapped.load();
}

Lifeline* lifeline() {
  static std::atomic<Lifeline*> alone{nullptr};
  if (Channel* channel = mapped.load()) return &channel->lifeline;
  const char* path = secure_getenv(kChannelVariable);
  if (alone == nullptr && path != nullptr) alone = mapStartOfChannel(path, sizeof(Lifeline));
  return alone;
}

Channel* liveChannel() { return live.load(std::memory_order_acquire); }

void disconnect() { live = nullptr; }

void leaveHost() {
  disconnect();
  left = mapped.exchange(nullptr);
}

uint32_t connectionGeneration() { return generation.load(std::memory_order_relaxed); }

void giveUpOnHost(Channel& channel) {
  const Lifeline& host = channel.lifeline;
  const uint32_t state = host.hostState;
  // A host that gave up on a hook has said so itself.
  Channel* expected = &channel;
  if (!live.compare_exchange_strong(expected, nullptr) || state == kAbandoned) return;
  const bool isStopped = state == kServing && hasLivingOwner(host.hostAlive);
  const char* fate = isStopped            ? "been stopped for longer than HIPX_HOOK_TIMEOUT"
                     : state == kFinished ? "finished"
                                          : "died";
  if (isStopped)
    countGap(HIPX_GAP_HOOKS, 1, "a process went on without TypeScript hooks, as hipx was stopped");
  warn("Node has %s; process %d goes on without its TypeScript hooks", fate, getpid());
}

void reportRuntime(attach::Library library, attach::Route route, const char* detail, const char* path) {
  Channel* channel = connect();
  if (channel == nullptr) return;
  char line[PATH_MAX + 192];
  const auto length = static_cast<uint32_t>(snprintf(line, sizeof line, "%d\t%u\t%.64s\t%d\t%.32s\t%.*s\n",
                                                     getpid(), numberOfBuild(), attach::nameOf(library),
                                                     static_cast<int>(route), detail, PATH_MAX, path));
  uint32_t start = channel->reportLength.load();
  do {
    if (start + length > sizeof channel->report) return;
  } while (!channel->reportLength.compare_exchange_weak(start, start + length));
  std::memcpy(channel->report + start, line, length);
}

}  // namespace hipx::bridge

void hipx::shareGap(hipx_gap_kind kind, uint64_t count, const char* reason) {
  if (bridge::Lifeline* shared = bridge::lifeline()) shared->gaps.add(kind, 0, reason, count);
}
