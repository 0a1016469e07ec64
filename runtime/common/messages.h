// How the library speaks: to the user on stderr, and to a tool through hipx_error.
#pragma once

#include <atomic>

namespace hipx {

// One line on stderr that starts with "hipx: ". Safe before main and after fork, and keeps errno.
void warn(const char* format, ...) __attribute__((format(printf, 1, 2)));

// As strerror, but it names the resource limit that is the likely cause.
const char* describeError(int error);

// Sets what hipx_error returns on this thread. Returns -1, as the ABI's functions do when they fail.
int fail(const char* format, ...) __attribute__((format(printf, 1, 2)));

// While it is set, warnings go there instead of to stderr.
inline std::atomic<void (*)(const char* message)> warningSink{nullptr};

}  // namespace hipx
