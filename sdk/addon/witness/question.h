// What the launcher asks the witness, over the socket that is the witness's stdin.
#pragma once

#include <sys/types.h>

namespace hipx::witness {

// Names a folder that the witness removes if the launcher is killed.
constexpr const char* kFolderVariable = "FOLDER";

enum class Ask : int {
  DidYouGetIt,  // `signal` from the process `pid`? The answer is one byte, 0 or 1.
  WakeMe,       // send SIGCONT once the process `pid` is no longer stopped
  CancelWake,   // the launcher is awake again
};

struct Question {
  Ask ask;
  int signal;
  pid_t pid;
};

}  // namespace hipx::witness
