// The span in which a process uses a GPU, and what a tool can set up there. What is refused throws.
#pragma once

#include "abi/device.h"
#include "detail/gpu_code.hpp"
#include "detail/guarded.hpp"
#include "detail/hsa.h"

namespace hipx {
inline namespace v1 {

/// A copy stays good until HSA shuts down.
struct Device {
  int index;  ///< among HSA's GPUs, which is HIP's ordinal unless HIP_VISIBLE_DEVICES is set
  hsa_agent_t agent;
  const char* architecture;  ///< "gfx90a"
  /// ROCr's own trap handler, for one that passes traps on. 0 if HSA started before the tool.
  uint64_t runtimeTrapHandler, runtimeTrapMemory;

  /// Zeroed memory on this GPU, which lasts until HSA shuts down.
  void* alloc(size_t size) const {
    void* address = nullptr;
    return detail::succeeds(hipx_device_alloc(agent.handle, size, &address)) ? address : nullptr;
  }

  /// Makes the kernel `name`, or the only one, the GPU's trap handler. It finds `memory` in its TMA
  /// registers.
  bool setTrapHandler(const Code& code, const char* name = nullptr, void* memory = nullptr) const {
    return detail::succeeds(
        hipx_device_set_trap_handler(agent.handle, code.data(), code.size(), name, memory));
  }

  bool restoreTrapHandler() const { return detail::succeeds(hipx_device_restore_trap_handler(agent.handle)); }
};

namespace detail {

template <class Callback>
Handle listenToDevices(hipx_handle (*subscribe)(const hipx_listener*), Callback callback, Origin origin) {
  auto deliver = [callback = std::move(callback)](hipx_device_event& event) mutable {
    Device device{event.index,
                  {event.agent},
                  event.architecture,
                  event.runtime_trap_handler,
                  event.runtime_trap_memory};
    callback(device);
  };
  return listen<hipx_device_event>(subscribe, std::move(deliver), nullptr, origin);
}

}  // namespace detail

/// Calls `callback(Device&)` for each GPU, before the process first uses it. It must not call HIP.
template <class Callback>
Handle onDeviceReady(Callback callback, Origin origin = Origin()) {
  return detail::listenToDevices(hipx_on_device_ready, std::move(callback), origin);
}

/// Calls `callback(Device&)` for each GPU in use, at the last moment at which its memory can be read.
template <class Callback>
Handle onShutdown(Callback callback, Origin origin = Origin()) {
  return detail::listenToDevices(hipx_on_shutdown, std::move(callback), origin);
}

/// Ends the process at once, after flushing stdout. No exit handler runs.
inline void endProcess(int status) { hipx_end_process(status); }

}  // namespace v1
}  // namespace hipx
