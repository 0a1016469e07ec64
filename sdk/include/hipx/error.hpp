// How the SDK refuses something.
#pragma once

#include <stdexcept>

#include "detail/guarded.hpp"

namespace hipx {
inline namespace v1 {

/// What is thrown when something cannot be done. Without exceptions, it is said on stderr instead.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

namespace detail {

/// True if `condition` holds. Otherwise it throws, or else says why and is false.
inline bool require(bool condition, const char* reason, [[maybe_unused]] Origin origin = Origin()) {
  if (condition) return true;
#ifdef __cpp_exceptions
  throw Error(reason);
#else
  hipx_report_exception(&origin, reason);
  return false;
#endif
}

inline bool succeeds(int status) { return status >= 0 || require(false, hipx_error()); }

}  // namespace detail
}  // namespace v1
}  // namespace hipx
