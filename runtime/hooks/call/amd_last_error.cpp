// Finds the variables in which AMD's HIP keeps its last error. It exports none of them.
#include <algorithm>
#include <hipx/generated/api.hpp>

#include "common/messages.h"
#include "hooks/call/last_error.h"
#include "hooks/function.h"

namespace hipx::hooks {

// Looking would start HIP.
bool canLookForLastError() {
  auto* getInfo = real<api::hsa_system_get_info>();
  uint16_t version = 0;
  return real<api::hipPeekAtLastError>() != nullptr && getInfo != nullptr &&
         getInfo(HSA_SYSTEM_INFO_VERSION_MAJOR, &version) == HSA_STATUS_SUCCESS;
}

// Makes two harmless calls fail in different ways, and sees which words follow.
LastErrorLocation findLastError(const ThreadStorage& storage, int& runtimeVersion) {
  const std::vector<int> original(storage.words, storage.words + storage.count);
  const int firstError = real<api::hipSetDevice>()(-1);
  const std::vector<int> afterFirst(storage.words, storage.words + storage.count);
  const int secondError = real<api::hipRuntimeGetVersion>()(nullptr);
  const std::vector<int> afterSecond(storage.words, storage.words + storage.count);
  (void)real<api::hipRuntimeGetVersion>()(&runtimeVersion);

  LastErrorLocation found;
  for (size_t i = 0; i < std::min<size_t>(storage.count, INT16_MAX); i++) {
    if (afterFirst[i] != firstError || afterSecond[i] != secondError) continue;
    int16_t& transient = found.transient == kAbsent ? found.transient : found.twin;
    (storage.words[i] == hipSuccess ? transient : found.sticky) = static_cast<int16_t>(i);
    storage.words[i] = original[i];
  }
  // Without a GPU every call fails alike, and so does hipGetLastError.
  if (firstError == secondError) return {};
  if (found.transient == kAbsent && found.sticky == kAbsent) {
    warn("HIP's last error was not found: hipGetLastError will not return injected errors");
  }
  return found;
}

}  // namespace hipx::hooks
