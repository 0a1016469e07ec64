#include "common/exception_barrier.h"

#include <atomic>

#include "common/messages.h"

namespace hipx {

void reportOwnException(const std::exception& error) {
  static std::atomic<bool> hasWarned{false};
  if (!hasWarned.exchange(true))
    warn("hipx itself failed (%s), so tools and traces may miss calls and device work", error.what());
}

}  // namespace hipx
