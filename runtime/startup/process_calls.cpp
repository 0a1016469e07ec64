// Most replacements here may run in a signal handler, or in the child of a vfork, which shares its parent's
// memory. So they take no lock and allocate nothing.
#include "startup/process_calls.h"

#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>

#include "attach/libc.h"
#include "common/exception_barrier.h"
#include "common/gaps.h"
#include "gpu/queues/outstanding.h"
#include "hooks/call/abandoned_calls.h"
#include "hooks/thread_state.h"
#include "startup/unhooked_programs.h"
#include "trace/sudden_end.h"
#include "trace/tracer.h"

namespace hipx::startup {
namespace {

using Words = char* const*;
using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*, Words,
                  Words);

struct RealFunctions {
  void (*exit)(int), (*exitToo)(int), (*quickExit)(int), (*abort)();
  int (*execve)(const char*, Words, Words), (*execvpe)(const char*, Words, Words);
  int (*execv)(const char*, Words), (*execvp)(const char*, Words);
  int (*execl)(const char*, const char*, ...), (*execlp)(const char*, const char*, ...),
      (*execle)(const char*, const char*, ...);
  int (*fexecve)(int, Words, Words);
  int (*execveat)(int, const char*, Words, Words, int);
  Spawn *spawn, *spawnp;
  int (*setuid)(uid_t), (*seteuid)(uid_t), (*setreuid)(uid_t, uid_t), (*setresuid)(uid_t, uid_t, uid_t);
  int (*chroot)(const char*);
  int (*system)(const char*);
  FILE* (*popen)(const char*, const char*);
};
RealFunctions real;

void finishProcess() {
  const uint64_t missing = gpu::OutstandingWork::awaitWhatHasEnded(std::chrono::seconds(1));
  trace::finishSuddenly(missing);
  if (missing != 0)
    shareGap(HIPX_GAP_DEVICE_WORK, missing,
             "a kernel or copy had no record yet at its process's _exit or exec");
}

template <void (*RealFunctions::*Real)(int)>
void exitSuddenly(int status) {
  finishProcess();
  (real.*Real)(status);
}

// The runtime aborts for a kernel that has failed. Those before it should not look as if they had not ended.
void abortAfterRecords() {
  gpu::OutstandingWork::awaitWhatHasEnded();
  real.abort();
}

// A shell tries each folder of PATH in turn.
bool isThere(const char* program, bool isSearched) {
  return program != nullptr &&
         ((isSearched && strchr(program, '/') == nullptr) || access(program, F_OK) == 0);
}

void beforeStarting(const char* program, bool isSearched, Words environment) {
  const int savedErrno = errno;
  if (isThere(program, isSearched)) checkProgram(program, isSearched, environment);
  errno = savedErrno;
}

template <class Exec>
int replaceProcess(const char* program, bool isSearched, Words environment, Exec exec) {
  if (!isThere(program, isSearched)) return exec();
  checkProgram(program, isSearched, environment);
  finishProcess();
  const int result = exec();
  trace::undoSuddenFinish();
  return result;
}

int execByPath(const char* path, Words words, Words environment) {
  return replaceProcess(path, false, environment, [&] { return real.execve(path, words, environment); });
}

int execByName(const char* name, Words words, Words environment) {
  return replaceProcess(name, true, environment, [&] { return real.execvpe(name, words, environment); });
}

template <auto Exec>
int execInOwnEnvironment(const char* program, Words words) {
  return Exec(program, words, environ);
}

template <auto Exec, bool HasEnvironment>
int execFromList(const char* program, const char* first, ...) {
  va_list rest;
  va_start(rest, first);
  size_t count = 1;
  for (const char* word = first; word != nullptr; count++) word = va_arg(rest, const char*);
  const Words environment = HasEnvironment ? va_arg(rest, Words) : environ;
  va_end(rest);

  auto** words = static_cast<const char**>(alloca(count * sizeof(char*)));
  words[0] = first;
  va_start(rest, first);
  for (size_t index = 1; index < count; index++) words[index] = va_arg(rest, const char*);
  va_end(rest);
  return Exec(program, const_cast<Words>(words), environment);
}

// These name their file by a descriptor, which the launcher cannot look into.
constexpr const char* kUnnamedProgram = "a program";

int execFile(int file, Words words, Words environment) {
  return replaceProcess(kUnnamedProgram, true, environment,
                        [&] { return real.fexecve(file, words, environment); });
}

int execInFolder(int folder, const char* path, Words words, Words environment, int flags) {
  return replaceProcess(kUnnamedProgram, true, environment,
                        [&] { return real.execveat(folder, path, words, environment, flags); });
}

template <bool IsSearched>
int spawn(pid_t* pid, const char* program, const posix_spawn_file_actions_t* actions,
          const posix_spawnattr_t* attributes, Words words, Words environment) {
  beforeStarting(program, IsSearched, environment);
  return (IsSearched ? real.spawnp : real.spawn)(pid, program, actions, attributes, words, environment);
}

int runInShell(const char* command) {
  beforeStarting("/bin/sh", false, environ);
  return real.system(command);
}

FILE* openShell(const char* command, const char* mode) {
  beforeStarting("/bin/sh", false, environ);
  return real.popen(command, mode);
}

// A worker that gives up its rights can go on writing a trace file only if that is open already.
template <auto Real, class... Arguments>
int giveUpRights(Arguments... arguments) {
  const hooks::ThreadState* thread = hooks::threadPointers.own;
  // In the child of a vfork the state is still the parent's.
  if (thread != nullptr && thread->pid == getpid() && thread->activity == hooks::kIdle) {
    const hooks::HiddenCalls hidden;
    survives(trace::openFiles);
  }
  return (real.*Real)(arguments...);
}

bool isWatching = false;

// A shell between the launcher and the program never loads a runtime, but it does start programs.
__attribute__((constructor)) void watchUnderLauncher() {
  const int savedErrno = errno;
  if (noteLaunchersVariables()) watchLibc();
  errno = savedErrno;
}

}  // namespace

void watchLibc() {
  if (isWatching) return;
  isWatching = true;
  using attach::diversion;
  attach::bypassThreadWrappers();
  hooks::watchLongJumps();
  attach::divertLibc({
      diversion("_exit", exitSuddenly<&RealFunctions::exit>, real.exit),
      diversion("_Exit", exitSuddenly<&RealFunctions::exitToo>, real.exitToo),
      diversion("quick_exit", exitSuddenly<&RealFunctions::quickExit>, real.quickExit),
      diversion("abort", abortAfterRecords, real.abort),
      diversion("execve", execByPath, real.execve),
      diversion("execvpe", execByName, real.execvpe),
      diversion("execv", execInOwnEnvironment<execByPath>, real.execv),
      diversion("execvp", execInOwnEnvironment<execByName>, real.execvp),
      diversion("execl", execFromList<execByPath, false>, real.execl),
      diversion("execlp", execFromList<execByName, false>, real.execlp),
      diversion("execle", execFromList<execByPath, true>, real.execle),
      diversion("fexecve", execFile, real.fexecve),
      diversion("execveat", execInFolder, real.execveat),
      diversion("posix_spawn", spawn<false>, real.spawn),
      diversion("posix_spawnp", spawn<true>, real.spawnp),
      diversion("setuid", giveUpRights<&RealFunctions::setuid, uid_t>, real.setuid),
      diversion("seteuid", giveUpRights<&RealFunctions::seteuid, uid_t>, real.seteuid),
      diversion("setreuid", giveUpRights<&RealFunctions::setreuid, uid_t, uid_t>, real.setreuid),
      diversion("setresuid", giveUpRights<&RealFunctions::setresuid, uid_t, uid_t, uid_t>, real.setresuid),
      diversion("chroot", giveUpRights<&RealFunctions::chroot, const char*>, real.chroot),
      diversion("system", runInShell, real.system),
      diversion("popen", openShell, real.popen),
  });
}

}  // namespace hipx::startup
