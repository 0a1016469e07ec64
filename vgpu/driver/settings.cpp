#include "driver/settings.h"

#include <charconv>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "targets/target.h"

namespace vgpu {
namespace {

void writeLine(const char* format, va_list arguments) {
  char text[2048];
  vsnprintf(text, sizeof text, format, arguments);
  fprintf(stderr, "hipx: virtual GPU: %s\n", text);
}

Settings readSettings() {
  bool valid = true;
  auto number = [&valid](const char* name, u32 fallback, u32 least, u32 most) {
    const char* text = getenv(name);
    if (!text || !*text) return fallback;
    u32 value = 0;
    auto [end, error] = std::from_chars(text, text + strlen(text), value);
    if (error == std::errc() && !*end && value >= least && value <= most) return value;
    report("%s must be a number from %u to %u, not '%s'", name, least, most, text);
    valid = false;
    return fallback;
  };
  Settings result;
  result.gpuCount = number("HIPX_VGPU_COUNT", 1, 1, kMaxGpus);
  result.vramBytes = u64{number("HIPX_VGPU_VRAM_MB", 4096, 256, 262144)} << 20;
  result.largeBar = number("HIPX_VGPU_LARGE_BAR", target().largeBar, 0, 1);
  result.checks = number("HIPX_VGPU_CHECKS", 1, 0, 1);
  result.log = number("HIPX_VGPU_LOG", 0, 0, 1);
  if (const std::string error = targetSettingError(); !error.empty()) {
    report("%s", error.c_str());
    valid = false;
  }
  result.valid = valid;
  return result;
}

}  // namespace

const Settings& settings() {
  static const Settings result = readSettings();
  return result;
}

void report(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  writeLine(format, arguments);
  va_end(arguments);
}

void logLine(const char* format, ...) {
  if (!settings().log) return;
  va_list arguments;
  va_start(arguments, format);
  writeLine(format, arguments);
  va_end(arguments);
}

}  // namespace vgpu
