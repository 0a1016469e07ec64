// Copies that fail on a bad pointer instead of faulting, with no signal handler and no special permission.
#pragma once

#include <cstddef>

namespace hipx {

// `from` may be bad. Keeps errno, as the others do.
bool readGuarded(void* to, const void* from, size_t size);

// `to` may be bad, or read-only.
bool writeGuarded(void* to, const void* from, size_t size);

// Copies text up to its zero byte, or `capacity` bytes of it. Returns its length, or -1 if it is unreadable.
ptrdiff_t readTextGuarded(char* to, const char* from, size_t capacity);

}  // namespace hipx
