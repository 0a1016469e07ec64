// Leaves calls, ends processes and starts programs in the less usual ways.
#include <fcntl.h>
#include <hip/hip_runtime_api.h>
#include <hsa/hsa.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <string>

#include "cases.h"

namespace {

sigjmp_buf back;
std::string way;

void mark(uint32_t id) { hipApiName(id); }

void inCallback(hsa_status_t (*callback)(hsa_agent_t, void*)) { hsa_iterate_agents(callback, nullptr); }

hsa_status_t leave(hsa_agent_t, void*) {
  if (way == "signal") raise(SIGUSR1);
  siglongjmp(back, 1);
}

hsa_status_t jumpWithin(hsa_agent_t, void*) {
  if (sigsetjmp(back, 1) == 0) way == "within" ? siglongjmp(back, 1) : inCallback(leave);
  mark(1);
  return HSA_STATUS_INFO_BREAK;
}

// Leaves 20 calls, and then makes one at the top.
int jumps(char** arguments) {
  way = arguments[0];
  static char handlerStack[1 << 16];
  const stack_t stack{handlerStack, 0, sizeof handlerStack};
  struct sigaction action{};
  action.sa_handler = [](int) { siglongjmp(back, 1); };
  action.sa_flags = SA_ONSTACK;
  CHECK(sigaltstack(&stack, nullptr) == 0 && sigaction(SIGUSR1, &action, nullptr) == 0);
  CHECK(hsa_init() == HSA_STATUS_SUCCESS);
  for (volatile int round = 0; round < 20; round = round + 1) {
    if (way == "within" || way == "inner") {
      inCallback(jumpWithin);
    } else if (way == "exception") {
      try {
        hipApiName(13);  // a replacement throws
      } catch (int) {
        puts("caught");
      }
    } else if (sigsetjmp(back, 1) == 0) {
      inCallback(way == "nested" ? [](hsa_agent_t, void*) { return inCallback(leave), HSA_STATUS_SUCCESS; }
                                 : leave);
    }
  }
  mark(0);
  return 0;
}

// Fills memory 10 times, and ends as soon as that is done.
int ends(char** arguments) {
  way = arguments[0];
  void* memory = nullptr;
  CHECK(hipMalloc(&memory, 4096) == hipSuccess);
  for (int fill = 0; fill < 10; fill++) CHECK(hipMemsetAsync(memory, fill, 4096, nullptr) == hipSuccess);
  CHECK(hipDeviceSynchronize() == hipSuccess);
  if (way == "_exit") _exit(3);
  if (way == "quick_exit") quick_exit(3);
  if (way == "handler") signal(SIGTERM, [](int) { _Exit(3); }), raise(SIGTERM);
  if (way == "execlp") execlp("sh", "sh", "-c", "exit $0", "3", nullptr);
  if (way == "execle") execle("/bin/sh", "sh", "-c", "exit 3", nullptr, environ);
  // None of these ends this process.
  CHECK(execle("/dev/null", "null", nullptr, environ) == -1 && errno == EACCES);
  if (vfork() == 0) _exit(0);  // NOLINT(clang-analyzer-security.insecureAPI.vfork): it is what is tested
  return raise(SIGKILL);
}

int once(char**) {
  mark(0);
  return 0;
}

// Makes a call itself, and then has a child make one out of hipx's easy reach.
int starts(char** arguments) {
  way = arguments[0];
  mark(0);
  char* const words[] = {arguments[-2], const_cast<char*>("once"), nullptr};
  char* const empty[] = {nullptr};
  pid_t child = 0;
  if (way == "posix_spawn") {
    CHECK(posix_spawn(&child, words[0], nullptr, nullptr, words, empty) == 0);
  } else if (way == "system") {
    CHECK(unsetenv("LD_PRELOAD") == 0 && system((std::string(words[0]) + " once").c_str()) == 0);
    return 0;
  } else if (fork() == 0) {
    CHECK(setgid(65534) == 0 && (way == "setuid-bare" ? syscall(SYS_setuid, 65534) : setuid(65534)) == 0);
    if (way == "setuid-exec") execl("/bin/sh", "sh", "-c", ":", nullptr);
    mark(0);
    exit(0);
  }
  int status = 1;
  CHECK(wait(&status) > 0 && status == 0);
  return 0;
}

}  // namespace

int main(int, char** argv) {
  const Case cases[] = {{"jumps", jumps}, {"ends", ends}, {"once", once}, {"starts", starts}};
  return RUN_CASE(cases, argv);
}
