#pragma once

#include <map>
#include <mutex>
#include <string>

#include "host.h"

namespace hipx::addon {

// Notices, from a thread of its own, when JavaScript keeps the program waiting, or outlasts it.
class Watchdog {
 public:
  explicit Watchdog(Host& host) : host_(host) {}

  // After `giveUpSeconds` the program goes on unhooked; 0 means never. If JavaScript is stuck when the
  // program has ended, or onFinish is, this process ends as the program did. False if no thread can be
  // started.
  bool start(double giveUpSeconds);

  // While paused, JavaScript may take as long as it likes. Pauses nest.
  void setPaused(bool paused) { pauses_ += paused ? 1 : -1; }

  // How a message names a subscription. An empty description forgets it.
  void describe(uint32_t subscription, std::string description);

 private:
  void run();
  void judge(double stuckSeconds);
  void complain(const char* what, double seconds);

  Host& host_;
  double giveUpSeconds_ = 0;
  std::atomic<int> pauses_{0};
  std::mutex mutex_;
  std::map<uint32_t, std::string> descriptions_;
};

}  // namespace hipx::addon
