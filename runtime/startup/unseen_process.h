// Starts a process that the program cannot notice.
#pragma once

#include <string>
#include <vector>

namespace hipx::startup {

struct UnseenProcess {
  std::vector<std::string> command;  // the first word is a path
  std::vector<std::string> environment;
  std::string directory;
  int socket;  // becomes its descriptor 3. It also shares stdout and stderr, and nothing else.
};

// The process gets a session of its own, so a terminal's signals pass it by. It is no child of the program:
// wait() does not see it, it causes no SIGCHLD, and no fork handler runs. False, with errno, if there is no
// room for it. If its command cannot be run, it only closes the socket.
bool startUnseen(const UnseenProcess& process);

}  // namespace hipx::startup
