#include <hipx/generated/api.hpp>

#include "hooks/call/captures.h"

namespace hipx::hooks {

bool isOnDevice(const void* pointer) {
  auto* ask = real<api::hsa_amd_pointer_info>();
  hsa_amd_pointer_info_t info{};
  info.size = sizeof info;
  const bool isKnown = ask != nullptr && ask(const_cast<void*>(pointer), &info, nullptr, nullptr, nullptr) ==
                                             HSA_STATUS_SUCCESS;
  if (!isKnown || info.type == HSA_EXT_POINTER_TYPE_UNKNOWN || info.type == HSA_EXT_POINTER_TYPE_LOCKED)
    return false;
  hsa_device_type_t owner = HSA_DEVICE_TYPE_GPU;
  real<api::hsa_agent_get_info>()(info.agentOwner, HSA_AGENT_INFO_DEVICE, &owner);
  return owner != HSA_DEVICE_TYPE_CPU;
}

}  // namespace hipx::hooks
