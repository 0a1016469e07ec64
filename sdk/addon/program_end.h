// How the program ended. Native threads learn it first, so it is known even while JavaScript is stuck.
#pragma once

#include <functional>
#include <optional>

namespace hipx::addon {

struct ProgramEnd {
  int status = -1;  // -1 if it died by a signal, or if only its parent knows
  int signal = 0;
};

// `listener` is called once, on any thread.
void onProgramEnd(std::function<void(ProgramEnd)> listener);

void announceProgramEnd(ProgramEnd end);

std::optional<ProgramEnd> programEnd();

// Ends this process in the same way, with no core dump. It skips Node's clean-up, which would put back the
// terminal's settings and the descriptors' flags that the program has changed.
[[noreturn]] void endLike(ProgramEnd end);

// Has this thread take the default action for a signal. Returns if the process lives on.
void takeDefaultAction(int signal);

}  // namespace hipx::addon
