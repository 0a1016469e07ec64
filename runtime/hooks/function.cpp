#include "hooks/function.h"

#include <fnmatch.h>

#include <algorithm>
#include <string>

#include "common/messages.h"
#include "common/text.h"

namespace hipx::hooks {
namespace {

bool matches(const std::string& pattern, const Function& function) {
  return fnmatch(pattern.c_str(), function.hook_name, 0) == 0 ||
         fnmatch(pattern.c_str(), function.name, 0) == 0;
}

}  // namespace

size_t indexOf(std::string_view name) {
  const auto isNamed = [&](const Function& function) { return function.name == name; };
  return std::find_if(std::begin(kFunctions), std::end(kFunctions), isNamed) - kFunctions;
}

std::vector<size_t> functionsNamed(std::string_view name) {
  std::vector<size_t> found;
  for (const Function& function : kFunctions) {
    if (function.name == name) found.push_back(indexOf(function));
  }
  if (found.empty()) fail("this build of hipx has no function %s", std::string(name).c_str());
  return found;
}

std::vector<size_t> findFunctions(std::string_view patterns) {
  std::vector<size_t> found;
  for (const std::string& part : split(patterns, ',')) {
    const std::string pattern = trimmed(part);
    const size_t before = found.size();
    for (const Function& function : kFunctions) {
      if (matches(pattern, function)) found.push_back(indexOf(function));
    }
    if (found.size() == before) {
      fail("no function matches \"%s\"; `hipx list` names them all", pattern.c_str());
      return {};
    }
  }
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace hipx::hooks
