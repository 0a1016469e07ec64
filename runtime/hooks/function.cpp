#include "hooks/function.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>

#include "common/messages.h"
#include "common/text.h"
#include "hooks/dispatch.h"
#include "hooks/registry_lock.h"

namespace hipx::hooks {

Function addedFunctions[attach::kMaxFunctions - release::kFunctionCount];

namespace {

// The pattern's first `fixed` characters have no special meaning, and rule out most names at little cost.
bool matches(const std::string& pattern, size_t fixed, const Function& function) {
  const auto fits = [&](const char* name) {
    return strncmp(name, pattern.c_str(), fixed) == 0 && fnmatch(pattern.c_str(), name, 0) == 0;
  };
  return fits(function.hook_name) || fits(function.name);
}

// Whether a name that starts with `prefix` can match the pattern.
bool mayMatch(std::string_view pattern, std::string_view prefix) {
  const size_t fixed = std::min(pattern.find_first_of("*?["), prefix.size());
  return pattern.substr(0, fixed) == prefix.substr(0, fixed);
}

// Loads the wrappers only of those libraries that the pattern may mean.
template <class Visit>
void forEachAddedCandidate(std::string_view pattern, Visit visit) {
  for (attach::AddedLibrary& library : attach::addedLibraries()) {
    if (!mayMatch(pattern, library.namePrefix) || !attach::loadCode(library)) continue;
    describeFunctions(library);
    for (size_t at = 0; at < library.count; at++) visit(functionAt(library.first + at));
  }
}

std::vector<size_t> find(std::string_view patterns, bool withAdded) {
  std::vector<size_t> found;
  for (const std::string& part : split(patterns, ',')) {
    const std::string pattern = trimmed(part);
    const size_t before = found.size(), fixed = strcspn(pattern.c_str(), "*?[\\");
    const auto consider = [&](const Function& function) {
      if (matches(pattern, fixed, function)) found.push_back(indexOf(function));
    };
    std::for_each(std::begin(kFunctions), std::end(kFunctions), consider);
    if (withAdded) forEachAddedCandidate(pattern, consider);
    if (found.size() == before) {
      const std::string advice = adviceOn(pattern);
      fail("no function matches \"%s\"%s", pattern.c_str(),
           advice.empty() ? "; `hipx list` names them all" : advice.c_str());
      return {};
    }
  }
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace

void describeFunctions(const attach::AddedLibrary& library) {
  const RegistryLock lock;
  HipxAddedCode& code = *library.code();
  if (code.dispatch != nullptr) return;
  for (size_t at = 0; at < library.count; at++) {
    const HipxAddedFunction& added = code.functions[at];
    Function& function = addedFunctions[library.first + at - release::kFunctionCount];
    static_cast<hipx_function&>(function) = added.described;
    function.index = static_cast<uint16_t>(library.first + at);
    function.invoke = added.invoke;
    function.underLocks = code.isAboveHip == 0;  // HIP itself may use such a library, as it does zlib
    function.captures = added.captures;
    function.captureCount = added.captureCount;
    function.added = &added;
    function.addedLibrary = library.library;
  }
  code.first = library.first;
  code.dispatch = dispatchUnusual;
}

size_t indexOf(std::string_view name) {
  const auto isNamed = [&](const Function& function) { return function.name == name; };
  return std::find_if(std::begin(kFunctions), std::end(kFunctions), isNamed) - kFunctions;
}

std::vector<size_t> functionsNamed(std::string_view name) {
  std::vector<size_t> found;
  const auto consider = [&](const Function& function) {
    if (function.name == name) found.push_back(indexOf(function));
  };
  std::for_each(std::begin(kFunctions), std::end(kFunctions), consider);
  if (found.empty()) forEachAddedCandidate(name, consider);
  if (found.empty())
    fail("this build of hipx has no function %s%s", std::string(name).c_str(), adviceOn(name).c_str());
  return found;
}

std::vector<size_t> findFunctions(std::string_view patterns) { return find(patterns, false); }

std::vector<size_t> findAnyFunctions(std::string_view patterns) { return find(patterns, true); }

std::string adviceOn(std::string_view name) {
  if (startsWith(name, "hsa_") && indexOf("hsa_init") == release::kFunctionCount)
    return "; it needs AMD's HSA runtime, which chipStar does not have";
  for (const auto& [library, prefix] : attach::kAddableLibraries) {
    if (!startsWith(name, prefix) && name != std::string("@") + library) continue;
    const auto isIt = [wanted = library](const attach::AddedLibrary& each) {
      return strcmp(each.name, wanted) == 0;
    };
    if (std::any_of(attach::addedLibraries().begin(), attach::addedLibraries().end(), isIt)) break;
    return std::string("; run `hipx api add ") + library + "` first";
  }
  return {};
}

}  // namespace hipx::hooks
