// The driver's events: how an interrupt from the GPU wakes a thread of the runtime.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <vector>

#include "common/gpu_memory.h"
#include "driver/kfd_abi.h"

namespace vgpu {

class Events {
 public:
  void create(kfd::CreateEvent& request);
  void destroy(u32 id);
  void reset(u32 id);
  void wait(kfd::WaitEvents& request);

  // An unknown id is ignored: its signal may have been destroyed as soon as its value changed.
  void raise(u32 id);
  void raiseFromKernel(u32 partialId);
  void raiseMemoryFault(u32 gpuId, const MemoryFault& fault);

 private:
  struct Event {
    kfd::EventType type;
    bool autoReset;
    bool signalled = false;
    u64 age = 1;
    kfd::MemoryException exception{};
  };

  struct Waiter {
    const kfd::WaitEvents& request;
    std::vector<bool> activated;
    bool eventDestroyed = false;
    std::condition_variable changed{};

    bool activate(u32 id);
    bool finished() const;
  };

  Event& find(u32 id);
  void raise(u32 id, Event& event);

  std::mutex mutex_;
  std::map<u32, Event> events_;
  std::vector<Waiter*> waiters_;
  std::vector<u32> freeSignalIds_;
  u32 nextSignalId_ = 1;
  u32 nextOtherId_ = 1u << 30;
};

}  // namespace vgpu
