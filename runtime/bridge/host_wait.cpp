#include "bridge/host_wait.h"

#include <algorithm>
#include <string>

#include "common/read_file.h"

namespace hipx::bridge {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Thousands of threads may be waiting, and each wakes at this interval.
constexpr auto kLongestSleep = 1s;
// A busy machine may hold back a few heartbeats.
constexpr double kLeastSilenceSeconds = 2;

// The job was suspended, and only this process, being in another process group, was not.
bool isProgramStopped(const Lifeline& host) {
  const std::string status = readFile("/proc/" + std::to_string(host.programPid) + "/stat");
  const size_t nameEnd = status.rfind(')');
  return nameEnd != std::string::npos && status.compare(nameEnd, 3, ") T") == 0;
}

}  // namespace

bool isResponsive(const Lifeline& host) {
  return hasLivingOwner(host.hostAlive) && host.heartbeat != host.lastHeartbeat;
}

bool HostWait::sleep(std::atomic<uint32_t>& word, uint32_t expected) {
  if (!isServing(host_)) return false;
  step(word, expected, kLongestSleep);
  return true;
}

void HostWait::pause(std::chrono::milliseconds length) {
  std::atomic<uint32_t> unchanging{0};
  step(unchanging, 0, length);
}

void HostWait::step(std::atomic<uint32_t>& word, uint32_t expected, std::chrono::milliseconds length) {
  const auto start = Clock::now();
  futexWait(word, expected, length);
  if (const uint32_t heartbeat = host_.heartbeat; heartbeat != heartbeat_) {
    heartbeat_ = heartbeat;
    silence_ = 0s;
    return;
  }
  silence_ += std::min<Clock::duration>(Clock::now() - start, length);
  if (host_.giveUpSeconds == 0 || silence_.count() < std::max(host_.giveUpSeconds, kLeastSilenceSeconds))
    return;
  silence_ = 0s;
  if (!isProgramStopped(host_)) host_.lastHeartbeat = heartbeat_;
}

}  // namespace hipx::bridge
