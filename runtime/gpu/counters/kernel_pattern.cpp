#include "gpu/counters/kernel_pattern.h"

#include <unistd.h>

#include <map>

#include "common/guarded.h"
#include "common/messages.h"
#include "hooks/process_end.h"

namespace hipx::gpu::counters {
namespace {

constexpr size_t kMaxPatternBytes = 2048;

using Patterns = std::map<std::string, KernelPattern>;
Guarded<Patterns> allPatterns;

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

KernelPattern* KernelPattern::of(const std::string& text) {
  if (text.size() > kMaxPatternBytes)
    return fail("a pattern can have at most %zu bytes", kMaxPatternBytes), nullptr;
  [[maybe_unused]] static const bool warnsAtExit = (hooks::atVeryEnd(warnOfIdleOnes), true);
  Patterns fresh;
  regex_t& compiled = fresh[text].compiled_;
  if (const int error = regcomp(&compiled, withDigitClasses(text).c_str(), REG_EXTENDED | REG_NOSUB)) {
    char reason[128];
    regerror(error, &compiled, reason, sizeof reason);
    return fail("%s is not a POSIX extended regular expression: %s", text.c_str(), reason), nullptr;
  }
  const auto patterns = allPatterns.lock();
  patterns->merge(fresh);
  if (!fresh.empty()) regfree(&compiled);
  return &(*patterns)[text];
}

bool KernelPattern::matches(const char* kernelName) {
  const bool isMatch = regexec(&compiled_, kernelName, 0, nullptr, 0) == 0;
  if (isMatch) hasMatched_ = true;
  if (refusedIn_ == 0 && !isMatch) refusedIn_ = getpid();
  return isMatch;
}

void KernelPattern::warnOfIdleOnes() {
  const auto patterns = allPatterns.lock();
  for (const auto& [text, pattern] : *patterns) {
    if (pattern.hasMatched_ || pattern.refusedIn_ != getpid()) continue;
    warn("the counters' pattern /%s/ matched no kernel that was launched", text.c_str());
  }
}

}  // namespace hipx::gpu::counters
