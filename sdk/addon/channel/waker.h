#pragma once

#include <napi.h>

#include <condition_variable>
#include <mutex>

#include "host.h"

namespace hipx::addon {

// Sleeps on the channel in place of the main thread, so that an idle host leaves the event loop alone.
class Waker {
 public:
  Waker(Host& host, const Napi::Function& onWork);

  // `onWork` is called once, as soon as the program wants something.
  void arm();

 private:
  void run();

  Host& host_;
  Napi::ThreadSafeFunction onWork_;
  std::mutex mutex_;
  std::condition_variable armedChanged_;
  bool isArmed_ = false;
};

}  // namespace hipx::addon
