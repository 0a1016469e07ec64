// The program clones a go-between, which starts the process and leaves it to init. A clone with no exit
// signal is invisible to wait(), but exec would give it one; hence the two steps.
//
// Both clones run in the program's memory. They make system calls directly, since another preloaded library
// may wrap libc's functions and keep books on them.
#include "startup/unseen_process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

// ThreadSanitizer takes every clone for a fork, and then refuses the program any new thread. It does not wrap
// glibc's other name for it.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is glibc's
extern "C" int __clone(int (*body)(void*), void* stackTop, int flags, void* argument, ...);

namespace hipx::startup {
namespace {

constexpr size_t kStackBytes = size_t{64} << 10;
constexpr int kSocketDescriptor = 3;
constexpr long kCloseRange = 436;  // older headers lack the name

struct Plan {
  char* const* arguments;
  char* const* environment;
  const char* directory;
  int socket;
  char* innerStackTop;
  bool mustStay;
};

std::vector<char*> pointersTo(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& each : strings) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

__attribute__((no_sanitize("address", "thread"))) void closeFrom(unsigned first) {
  if (syscall(kCloseRange, first, ~0U, 0) == 0) return;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  for (rlim_t descriptor = first; descriptor < limit.rlim_cur; descriptor++) syscall(SYS_close, descriptor);
}

// Signals stay blocked across exec, so that none of the program's handlers can run here.
__attribute__((no_sanitize("address", "thread"))) int becomeProcess(void* argument) {
  const Plan& plan = *static_cast<Plan*>(argument);
  syscall(SYS_setsid);
  syscall(SYS_chdir, plan.directory);
  syscall(SYS_dup2, plan.socket, kSocketDescriptor);
  syscall(SYS_fcntl, kSocketDescriptor, F_SETFD, 0);
  if (plan.socket < kSocketDescriptor) syscall(SYS_close, plan.socket);
  closeFrom(kSocketDescriptor + 1);
  syscall(SYS_close, STDIN_FILENO);
  syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY);
  syscall(SYS_execve, plan.arguments[0], plan.arguments, plan.environment);
  return 127;
}

__attribute__((no_sanitize("address", "thread"))) int goBetween(void* argument) {
  const Plan& plan = *static_cast<Plan*>(argument);
  const bool mustStay = plan.mustStay;
  const pid_t process =
      __clone(becomeProcess, plan.innerStackTop, CLONE_VM | CLONE_VFORK | SIGCHLD, argument);
  closeFrom(0);
  if (mustStay && process > 0) syscall(SYS_wait4, process, nullptr, 0, nullptr);
  return 0;
}

// The first process of a container, for one, would be given the orphan as a child after all.
bool adoptsOrphans() {
  int isSubreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &isSubreaper);
  return isSubreaper != 0 || getpid() == 1;
}

}  // namespace

bool startUnseen(const UnseenProcess& process) {
  void* stacks = mmap(nullptr, 2 * kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stacks == MAP_FAILED) return false;
  char* innerStackTop = static_cast<char*>(stacks) + kStackBytes;
  const std::vector<char*> arguments = pointersTo(process.command);
  const std::vector<char*> environment = pointersTo(process.environment);
  Plan plan{arguments.data(), environment.data(), process.directory.c_str(),
            process.socket,   innerStackTop,      adoptsOrphans()};

  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  // A go-between that stays gets a copy of the memory: sharing it would keep the GPU open after the program.
  const int flags = plan.mustStay ? 0 : CLONE_VM | CLONE_VFORK;
  const pid_t between = __clone(goBetween, innerStackTop + kStackBytes, flags, &plan);
  const int cloneErrno = errno;
  if (between > 0 && !plan.mustStay) waitpid(between, nullptr, __WCLONE);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  munmap(stacks, 2 * kStackBytes);
  errno = cloneErrno;
  return between > 0;
}

}  // namespace hipx::startup
