// How the library speaks: to the user on stderr, and to a tool through hipx_error.
#pragma once

namespace hipx {

// One line on stderr that starts with "hipx: ". Safe before main and after fork, and keeps errno.
void warn(const char* format, ...) __attribute__((format(printf, 1, 2)));

// As strerror, but it names the resource limit that is the likely cause.
const char* describeError(int error);

// Sets what hipx_error returns on this thread. Returns -1, as the ABI's functions do when they fail.
int fail(const char* format, ...) __attribute__((format(printf, 1, 2)));

}  // namespace hipx
