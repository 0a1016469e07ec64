// A tool during whose loading another thread forks, and the child calls HIP.
#include <hip/hip_runtime_api.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

namespace {

void forkAndCall() {
  const pid_t child = fork();
  if (child == 0) _exit(hipGetErrorName(hipSuccess) != nullptr ? 0 : 1);
  int status = 1;
  waitpid(child, &status, 0);
  fprintf(stderr, "child: %d\n", status);
}

__attribute__((constructor)) void load() { std::thread(forkAndCall).join(); }

}  // namespace
