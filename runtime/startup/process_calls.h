#pragma once

namespace hipx::startup {

// Stands in front of libc's functions that start a program or end the process without its exit handlers, and
// of longjmp. Call it under the loader's lock, as often as you like.
void watchLibc();

}  // namespace hipx::startup
