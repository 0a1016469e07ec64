#include "starter.h"

#include <poll.h>

#include <thread>

#include "program_end.h"

namespace hipx::addon {
namespace {

using namespace bridge;
using namespace std::chrono_literals;

void follow(Channel& channel, int socket) {
  for (pollfd request{socket, POLLIN, 0}; poll(&request, 1, -1) <= 0;) {
  }
  if (channel.starterState == kNoStarter) endLike({});

  while (channel.starterState == kStarterRunning && hasLivingOwner(channel.starterAlive)) {
    futexWait(channel.starterState, kStarterRunning, 100ms);
  }
  announceProgramEnd(channel.starterState == kStarterRunning ? ProgramEnd{}
                                                             : ProgramEnd{channel.starterStatus});
}

}  // namespace

void followStarter(Channel& channel, int socket) { std::thread(follow, std::ref(channel), socket).detach(); }

}  // namespace hipx::addon
