#include "common/demangle.h"

#include <cxxabi.h>

#include "common/malloced.h"

namespace hipx {

// NOLINTNEXTLINE(misc-no-recursion): once for each _Float16 in the name
std::string demangle(const std::string& name) {
  if (name.rfind("_Z", 0) != 0) return name;
  const Malloced<char> text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr));
  if (text) return text.get();
  // Before GCC 13 the demangler does not know _Float16, but does know `half`.
  const size_t half = name.rfind("DF16_");
  if (half == std::string::npos) return name;
  const std::string respelled = std::string(name).replace(half, 5, "Dh");
  const std::string retried = demangle(respelled);
  return retried != respelled ? retried : name;
}

}  // namespace hipx
