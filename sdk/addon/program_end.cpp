#include "program_end.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <mutex>

namespace hipx::addon {
namespace {

std::mutex mutex;
std::function<void(ProgramEnd)>* endListener = nullptr;
std::optional<ProgramEnd> knownEnd;

}  // namespace

void onProgramEnd(std::function<void(ProgramEnd)> listener) {
  const std::lock_guard lock(mutex);
  endListener = new std::function(std::move(listener));
  if (knownEnd) (*endListener)(*knownEnd);
}

void announceProgramEnd(ProgramEnd end) {
  const std::lock_guard lock(mutex);
  knownEnd = end;
  if (endListener != nullptr) (*endListener)(end);
}

std::optional<ProgramEnd> programEnd() {
  const std::lock_guard lock(mutex);
  return knownEnd;
}

void takeDefaultAction(int signal) {
  sigset_t only;
  sigset_t previousMask;
  sigemptyset(&only);
  sigaddset(&only, signal);
  // Raised first, and held: should the terminal's own signal stop this process, SIGCONT discards this one.
  pthread_sigmask(SIG_BLOCK, &only, &previousMask);
  raise(signal);
  const struct sigaction byDefault{};
  struct sigaction previous{};
  sigaction(signal, &byDefault, &previous);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  pthread_sigmask(SIG_SETMASK, &previousMask, nullptr);
  sigaction(signal, &previous, nullptr);
}

void endLike(ProgramEnd end) {
  if (end.signal == 0) _exit(end.status < 0 ? 0 : end.status);
  prctl(PR_SET_DUMPABLE, 0);  // a limit of 0 would not stop a dump into a pipe
  takeDefaultAction(end.signal);
  _exit(128 + end.signal);  // the first process of a container cannot signal itself
}

}  // namespace hipx::addon
