#include "startup/own_host.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "bridge/connection.h"
#include "bridge/host_wait.h"
#include "common/background_thread.h"
#include "common/forks.h"
#include "common/hook_time_limit.h"
#include "common/messages.h"
#include "hooks/process_end.h"
#include "hooks/thread_state.h"
#include "startup/host_command.h"
#include "startup/tool_list.h"

namespace hipx::startup {
namespace {

using namespace std::chrono_literals;
using bridge::Channel;

pid_t starter = 0;

// Whatever else needs Node asks for it here, and is set up in cli/verbs/host.ts.
bool needsHost() {
  const char* config = secure_getenv("INTERCEPT_CONFIG");
  if (config != nullptr && *config != 0) return true;
  const std::vector<NamedTool> tools = namedTools();
  return std::any_of(tools.begin(), tools.end(), [](const NamedTool& tool) { return tool.isScript; });
}

// The host sends one line. Empty if it gave up, for a reason that it has told. Counts pauses, not time, so
// that a stopped job is not taken for a hang.
std::string receiveChannelPath(int socket) {
  constexpr auto kPause = 100ms;
  std::string line;
  const double limit = hookTimeLimitSeconds();
  for (std::chrono::duration<double> spent{}; !(limit > 0 && spent.count() >= limit);) {
    pollfd request{socket, POLLIN, 0};
    const int ready = poll(&request, 1, kPause.count());
    if (ready == 0) spent += kPause;
    if (ready <= 0) continue;
    char bytes[64];
    const ssize_t count = recv(socket, bytes, sizeof bytes, 0);
    if (count <= 0) return {};
    line.append(bytes, count);
    if (line.back() == '\n') return line.substr(0, line.size() - 1);
  }
  warn("the tools have not loaded after %g s (HIPX_HOOK_TIMEOUT sets this limit)", limit);
  return {};
}

// The kernel releases the mutex when this thread dies, which tells the host of a kill, an _exit or an exec.
void* holdStarterMutex(void* argument) {
  Channel& channel = *static_cast<Channel*>(argument);
  pthread_mutex_lock(&channel.starterAlive);
  channel.starterState = bridge::kStarterRunning;
  futexWakeAll(channel.starterState);
  for (;;) pause();
}

// The program's last lines belong before those of onFinish, but exit would flush them only afterwards.
void flushStdout() {
  if (ftrylockfile(stdout) != 0) return;
  fflush(stdout);
  funlockfile(stdout);
}

void awaitHostsEnd() {
  constexpr auto kPause = 2ms;
  Channel& channel = *bridge::connect();
  if (getpid() != starter) return;
  flushStdout();
  bridge::disconnect();
  channel.starterStatus = hooks::exitStatus();
  channel.starterState = bridge::kStarterExiting;
  futexWakeAll(channel.starterState);
  // The host's watchdog ends a tool that does not finish.
  bridge::HostWait wait(channel.lifeline);
  while (bridge::isResponsive(channel.lifeline) && channel.lifeline.hostState != bridge::kAbandoned)
    wait.pause(kPause);
}

bool adopt(const std::string& channelPath) {
  Channel* channel = bridge::connectTo(channelPath.c_str());
  if (channel == nullptr || !startBackgroundThread("hipx-host", holdStarterMutex, channel)) return false;
  while (channel->starterState == bridge::kNoStarter)
    futexWait(channel->starterState, bridge::kNoStarter, 1s);
  starter = getpid();
  hooks::atVeryEnd(awaitHostsEnd);
  return true;
}

void startHost() {
  const hooks::HiddenCalls hidden;
  const char* inherited = secure_getenv(bridge::kChannelVariable);
  if ((inherited != nullptr && *inherited != 0) || !needsHost()) return;
  std::optional<UnseenProcess> host = hostProcess();
  if (!host) return;

  int sockets[2] = {-1, -1};
  const bool hasSockets = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0;
  host->socket = sockets[1];
  const bool hasStarted = hasSockets && startUnseen(*host);
  if (!hasStarted) warn("cannot start %s: %s", host->command[0].c_str(), strerror(errno));
  close(sockets[1]);
  const std::string channelPath = hasStarted ? receiveChannelPath(sockets[0]) : "";
  if (channelPath.empty() || !adopt(channelPath)) warn("process %d runs without TypeScript hooks", getpid());
  // Another thread may have forked with a copy of the socket.
  shutdown(sockets[0], SHUT_RDWR);
  close(sockets[0]);
}

}  // namespace

void ensureHost() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, startHost);
}

void ensureHostBeforeFork() { onFork(ForkStage::Host, ensureHost, nullptr, nullptr); }

}  // namespace hipx::startup
