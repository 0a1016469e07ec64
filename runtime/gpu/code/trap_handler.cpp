#include "gpu/code/trap_handler.h"

#include <fcntl.h>
#include <hipx/abi/device.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>

#include "common/guarded.h"
#include "common/messages.h"
#include "gpu/code/device_use.h"
#include "gpu/code/tool_code.h"
#include "gpu/devices/driver_nodes.h"
#include "gpu/devices/lifecycle.h"
#include "hooks/function.h"

namespace hipx::gpu {
namespace {

struct SetTrapHandler {
  TrapHandler handler;
  uint32_t gpuId;
  uint32_t padding;
};
constexpr uint32_t kSetTrapHandler = _IOW('K', 0x13, SetTrapHandler);

Guarded<std::map<uint32_t, TrapHandler>> runtimeHandlers;  // by the driver's id of the GPU

int watchIoctl(int file, unsigned long request, void* argument) {
  if (static_cast<uint32_t>(request) == kSetTrapHandler) {
    const auto& setting = *static_cast<const SetTrapHandler*>(argument);
    (*runtimeHandlers.lock())[setting.gpuId] = setting.handler;
  }
  return ioctl(file, request, argument);
}

// In ROCr, and in the thunk library that older releases keep apart.
void redirectIoctl() {
  attach::LoadedObject::any([](const attach::LoadedObject& object) {
    if (!(object == attach::attachmentOf(attach::Library::Hsa).object) && !object.find("hsaKmtOpenKFD"))
      return false;
    object.forEachReference([&](void** word, const char* name) {
      if (strcmp(name, "ioctl") == 0) object.store(word, reinterpret_cast<void*>(watchIoctl));
    });
    return false;
  });
}

int install(const Device& gpu, TrapHandler handler) {
  SetTrapHandler setting{handler, driverIdOf(gpu.node), 0};
  const int driver = open("/dev/kfd", O_RDWR | O_CLOEXEC);
  if (driver < 0) return fail("cannot open /dev/kfd: %s", strerror(errno));
  const int status = ioctl(driver, kSetTrapHandler, &setting) == 0
                         ? 0
                         : fail("the driver refuses the trap handler: %s", strerror(errno));
  close(driver);
  return status;
}

}  // namespace

void learnRuntimeTrapHandlers() {
  [[maybe_unused]] static const bool isLearning = (onHsaPhase(HsaPhase::BeforeStart, redirectIoctl), true);
}

TrapHandler runtimeTrapHandler(const Device& gpu) {
  const uint32_t id = driverIdOf(gpu.node);
  return (*runtimeHandlers.lock())[id];
}

}  // namespace hipx::gpu

using namespace hipx::gpu;

int hipx_device_set_trap_handler(uint64_t agent, const uint8_t* code, size_t size, const char* name,
                                 void* memory) {
  const Device* gpu = requireGpu(agent);
  if (gpu == nullptr) return -1;
  const std::optional<ToolKernel> chosen = chooseKernel(gpu->agent, bytesAt(code, size), name, nullptr);
  const Kernel* handler = chosen ? loadToolKernel(gpu->agent, *chosen, nullptr) : nullptr;
  if (handler == nullptr)
    return hipx::fail("cannot set the trap handler: %s", std::string(hipx_error()).c_str());
  return install(*gpu, {handler->object + handler->entryOffset, reinterpret_cast<uintptr_t>(memory)});
}

int hipx_device_restore_trap_handler(uint64_t agent) {
  const Device* gpu = requireGpu(agent);
  if (gpu == nullptr) return -1;
  const TrapHandler runtimes = runtimeTrapHandler(*gpu);
  if (runtimes.entry != 0) return install(*gpu, runtimes);
  return hipx::fail(
      "ROCr's trap handler is unknown, since HSA started before the tool did; preload hipx instead");
}
