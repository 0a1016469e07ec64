#include "waker.h"

#include "common/background_thread.h"

namespace hipx::addon {

using namespace std::chrono_literals;

Waker::Waker(Host& host, const Napi::Function& onWork)
    : host_(host), onWork_(Napi::ThreadSafeFunction::New(onWork.Env(), onWork, "hipx", 0, 1)) {
  onWork_.Unref(onWork.Env());
  const auto body = [](void* self) -> void* { return static_cast<Waker*>(self)->run(), nullptr; };
  if (!startBackgroundThread("hipx-waker", body, this))
    throw Napi::Error::New(onWork.Env(), "cannot start a thread");
}

void Waker::arm() {
  const std::lock_guard lock(mutex_);
  isArmed_ = true;
  armedChanged_.notify_one();
}

void Waker::run() {
  std::atomic<uint32_t>& asleep = host_.channel().hostAsleep;
  do {
    std::unique_lock lock(mutex_);
    armedChanged_.wait(lock, [this] { return isArmed_; });
    isArmed_ = false;
    lock.unlock();
    for (asleep.store(1); !host_.hasNewWork(); asleep.store(1)) futexWait(asleep, 1, 1h);
    asleep.store(0);
  } while (onWork_.NonBlockingCall() == napi_ok);
}

}  // namespace hipx::addon
