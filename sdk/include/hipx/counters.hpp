// Hardware counters. Their values arrive in each kernel's activity record.
#pragma once

#include <string>
#include <vector>

#include "abi/counters.h"

namespace hipx {
inline namespace v1 {
namespace counters {

/// True if the set is now in force. If not, the old set stays, and `error` says why.
struct Selection {
  std::string error;
  explicit operator bool() const { return error.empty(); }
};

/// Chooses the counters of the process's launches from now on, and of the launch whose hook calls it. An
/// empty list stops counting. `kernels` is a POSIX extended regular expression for part of a kernel's
/// demangled or plain name.
inline Selection select(const std::vector<std::string>& names, const std::string& kernels = "") {
  std::string list;
  for (const std::string& name : names) list += (&name == names.data() ? "" : ",") + name;
  return {hipx_select_counters(list.c_str(), kernels.c_str()) == 0 ? "" : hipx_error()};
}

}  // namespace counters
}  // namespace v1
}  // namespace hipx
