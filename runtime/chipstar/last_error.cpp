// chipStar exports the thread-local variable in which it keeps the last error.
#include "hooks/call/last_error.h"

#include <hipx/generated/api.hpp>

#include "common/messages.h"
#include "hooks/function.h"

namespace hipx::hooks {

// Looking at the variable does not start chipStar.
bool canLookForLastError() { return real<api::hipPeekAtLastError>() != nullptr; }

LastErrorLocation findLastError(const ThreadStorage& storage, int&) {
  const Elf64_Sym* variable =
      attach::attachmentOf(attach::Library::Hip).object.defaultDefinition("CHIPTlsLastError");
  LastErrorLocation found;
  if (variable != nullptr && variable->st_value / sizeof(int) < std::min<size_t>(storage.count, INT16_MAX)) {
    found.transient = static_cast<int16_t>(variable->st_value / sizeof(int));
  } else {
    warn("chipStar's last error was not found: hipGetLastError will not return injected errors");
  }
  return found;
}

}  // namespace hipx::hooks
