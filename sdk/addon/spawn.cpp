#include "spawn.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <system_error>

namespace hipx::addon {
namespace {

std::vector<char*> nullTerminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); i++) pointers[i] = const_cast<char*>(strings[i].c_str());
  return pointers;
}

void setUpDescriptors(const SpawnPlan& plan) {
  for (int standard = 0; standard <= STDERR_FILENO; standard++) fcntl(standard, F_SETFD, FD_CLOEXEC);
  for (const int descriptor : plan.descriptors) fcntl(descriptor, F_SETFD, 0);
  if (plan.input >= 0) dup2(plan.input, STDIN_FILENO);
  rlimit limit{};
  if (plan.openFileLimit != 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = plan.openFileLimit;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

void setUpSignals(const SpawnPlan& plan) {
  sigset_t blocked;
  sigemptyset(&blocked);
  for (int number = 1; number < NSIG; number++) {
    signal(number, (plan.ignoredSignals & bitOf(number)) != 0 ? SIG_IGN : SIG_DFL);
    if ((plan.blockedSignals & bitOf(number)) != 0) sigaddset(&blocked, number);
  }
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
}

struct Attempt {
  const SpawnPlan& plan;
  std::vector<char*> arguments;
  std::vector<char*> environment;
  int error;
};

// Runs in the parent's memory, while the parent's thread waits.
int becomeChild(void* argument) {
  Attempt& attempt = *static_cast<Attempt*>(argument);
  setUpDescriptors(attempt.plan);
  setUpSignals(attempt.plan);
  execvpe(attempt.plan.file.c_str(), attempt.arguments.data(), attempt.environment.data());
  attempt.error = errno;
  return 127;
}

}  // namespace

pid_t spawn(const SpawnPlan& plan) {
  Attempt attempt{plan, nullTerminated(plan.arguments), nullTerminated(plan.environment), 0};
  // For a script with no #! line, execvpe copies the arguments' addresses to the stack.
  std::vector<std::max_align_t> stack(2048 + plan.arguments.size());
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const pid_t child =
      clone(becomeChild, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &attempt);
  if (child < 0) attempt.error = errno;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (attempt.error == 0) return child;
  if (child > 0) waitpid(child, nullptr, 0);
  throw std::system_error(attempt.error, std::generic_category());
}

}  // namespace hipx::addon
