#include "signal_catcher.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace hipx::addon {
namespace {

int caught[2];
struct sigaction nodesActions[NSIG];

// Node needs SIGCHLD for the children that tools start.
bool isCatchable(int signal) { return signal != SIGKILL && signal != SIGSTOP && signal != SIGCHLD; }

bool isFromTerminal(int signal) {
  switch (signal) {
    case SIGHUP:
    case SIGINT:
    case SIGQUIT:
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
    case SIGCONT: return true;
    default: return false;
  }
}

bool isFromOutside(const siginfo_t& info) {
  // An alarm survives exec, so it was set for the program.
  if (info.si_code == SI_KERNEL) return isFromTerminal(info.si_signo) || info.si_signo == SIGALRM;
  const bool hasSender = info.si_code == SI_USER || info.si_code == SI_QUEUE || info.si_code == SI_TKILL;
  return hasSender && info.si_pid != getpid();
}

void passToNode(int signal, siginfo_t* info, void* context) {
  const struct sigaction& action = nodesActions[signal];
  if (action.sa_handler == SIG_IGN) return;
  if (action.sa_handler == SIG_DFL) {
    if (signal == SIGWINCH || signal == SIGURG || signal == SIGCONT) return;
    sigaction(signal, &action, nullptr);
    raise(signal);
  } else if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(signal, info, context);
  } else {
    action.sa_handler(signal);
  }
}

void onSignal(int signal, siginfo_t* info, void* context) {
  const int savedErrno = errno;
  if (isFromOutside(*info)) {
    [[maybe_unused]] const ssize_t written = write(caught[1], info, sizeof *info);
  } else {
    passToNode(signal, info, context);
  }
  errno = savedErrno;
}

}  // namespace

void catchSignals() {
  if (pipe2(caught, O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  fcntl(caught[1], F_SETFL, O_NONBLOCK);
  struct sigaction action{};
  action.sa_sigaction = onSignal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (int signal = 1; signal < NSIG; signal++) {
    if (isCatchable(signal)) sigaction(signal, &action, &nodesActions[signal]);
  }
}

siginfo_t nextCaughtSignal() {
  siginfo_t info{};
  while (read(caught[0], &info, sizeof info) != sizeof info) {
  }
  return info;
}

void releaseSignals() {
  // Node would answer it by opening a port for a debugger.
  nodesActions[SIGUSR1] = {};
  for (int signal = 1; signal < NSIG; signal++) {
    if (isCatchable(signal)) sigaction(signal, &nodesActions[signal], nullptr);
  }
}

}  // namespace hipx::addon
