#include "hooks/function.h"

#include <fnmatch.h>

#include <algorithm>
#include <string>

#include "common/messages.h"

namespace hipx::hooks {
namespace {

std::string trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(' ') - first + 1));
}

bool matches(const std::string& pattern, const Function& function) {
  return fnmatch(pattern.c_str(), function.hook_name, 0) == 0 ||
         fnmatch(pattern.c_str(), function.name, 0) == 0;
}

}  // namespace

size_t indexOf(std::string_view name) {
  const auto isNamed = [&](const Function& function) { return function.name == name; };
  return std::find_if(std::begin(kFunctions), std::end(kFunctions), isNamed) - kFunctions;
}

std::vector<size_t> findFunctions(std::string_view patterns) {
  std::vector<size_t> found;
  for (size_t start = 0; start <= patterns.size();) {
    const size_t end = std::min(patterns.find(',', start), patterns.size());
    const std::string pattern = trimmed(patterns.substr(start, end - start));
    const size_t before = found.size();
    for (const Function& function : kFunctions) {
      if (matches(pattern, function)) found.push_back(indexOf(function));
    }
    if (found.size() == before) {
      fail("no function matches \"%s\"; `hipx list` names them all", pattern.c_str());
      return {};
    }
    start = end + 1;
  }
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace hipx::hooks
