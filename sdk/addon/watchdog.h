#pragma once

#include <sys/types.h>

#include <map>
#include <mutex>
#include <string>

#include "host.h"

namespace hipx::addon {

// Notices, from a thread of its own, when JavaScript keeps the program waiting.
class Watchdog {
 public:
  explicit Watchdog(Host& host) : host_(host) {}

  // After `giveUpSeconds` the program goes on unhooked; 0 means never. `program` is a child of this process,
  // whose status this process takes if JavaScript is stuck when it ends.
  void start(pid_t program, double giveUpSeconds);

  // While paused, JavaScript may take as long as it likes.
  void setPaused(bool paused) { isPaused_ = paused; }

  // How a message names a subscription. An empty description forgets it.
  void describe(uint32_t subscription, std::string description);

 private:
  void run();
  void complain(const char* what, double seconds);
  void endIfProgramHas(double stuckSeconds);

  Host& host_;
  pid_t program_ = 0;
  double giveUpSeconds_ = 0;
  std::atomic<bool> isPaused_{false};
  std::mutex mutex_;
  std::map<uint32_t, std::string> descriptions_;
};

}  // namespace hipx::addon
