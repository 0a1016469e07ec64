#include "gpu/counters/kernel_pattern.h"

#include <hipx/detail/host_only.h>
#include <regex.h>

#include <map>

#include "common/guarded.h"
#include "common/messages.h"

namespace hipx::gpu::counters {
namespace {

constexpr size_t kMaxPatternBytes = 2048;

Guarded<std::map<std::string, KernelFilter>> posixFilters;
Guarded<std::map<std::string, KernelFilter>> scriptFilters;
Guarded<std::map<std::string, hipx_listener>> scriptJudges;

// People write \d, which POSIX lacks and glibc would take for a plain d.
std::string withDigitClasses(const std::string& pattern) {
  std::string result;
  bool isInBrackets = false;
  for (size_t i = 0; i < pattern.size();) {
    const std::string token =
        pattern.substr(i, pattern[i] == '\\' || pattern.compare(i, 2, ":]") == 0 ? 2 : 1);
    if (token == "[" || token == "]") isInBrackets = token == "[";
    result += token != "\\d" ? token : isInBrackets ? "0-9" : "[0-9]";
    i += token.size();
  }
  return result;
}

}  // namespace

const KernelFilter* posixFilter(const std::string& pattern) {
  if (pattern.size() > kMaxPatternBytes)
    return fail("a pattern can have at most %zu bytes", kMaxPatternBytes), nullptr;
  if (const auto known = posixFilters.lock(); known->count(pattern) != 0) return &known->at(pattern);
  regex_t compiled;
  if (const int error = regcomp(&compiled, withDigitClasses(pattern).c_str(), REG_EXTENDED | REG_NOSUB)) {
    char reason[128];
    regerror(error, &compiled, reason, sizeof reason);
    return fail("%s is not a POSIX extended regular expression: %s", pattern.c_str(), reason), nullptr;
  }
  std::map<std::string, KernelFilter> fresh;
  fresh.try_emplace(pattern, "the counters' pattern /" + pattern + "/", [compiled](hipx_launch_event& event) {
    for (const char* name : {event.kernel->name, event.kernel->plain_name}) {
      if (regexec(&compiled, name, 0, nullptr, 0) == 0) event.operation.requests |= HIPX_REQUEST_KERNEL;
    }
  });
  const auto filters = posixFilters.lock();
  filters->merge(fresh);
  if (!fresh.empty()) regfree(&compiled);
  return &filters->at(pattern);
}

const KernelFilter* scriptFilter(const std::string& pattern) {
  const auto ask = [pattern](hipx_launch_event& event) {
    const hipx_listener judge = (*scriptJudges.lock())[pattern];
    if (judge.callback != nullptr) judge.callback(&event, judge.user);
  };
  return &scriptFilters.lock()->try_emplace(pattern, "", ask).first->second;
}

}  // namespace hipx::gpu::counters

hipx_handle hipx_on_counter_pattern(const hipx_listener* judge) {
  hipx::gpu::counters::scriptJudges.lock()->insert_or_assign(judge->options, *judge);
  return 0;
}
