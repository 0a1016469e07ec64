#include "hooks/process_end.h"

#include <hipx/abi/device.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "common/exception_barrier.h"
#include "common/immortal.h"
#include "hooks/registry_lock.h"

namespace hipx::hooks {
namespace {

struct Actions : std::vector<void (*)()> {};
bool hasActions = false;
int statusOfExit = 0;

void runActions(int status, void*) {
  statusOfExit = status & 0xff;
  Actions actions;
  {
    const RegistryLock lock;
    actions.swap(immortal<Actions>());
  }
  for (auto action = actions.rbegin(); action != actions.rend(); ++action) survives(*action);
}

// The loader runs all destructors from one exit handler, so a handler that is added meanwhile runs after
// them.
__attribute__((destructor)) void deferPastDestructors() {
  if (__atomic_load_n(&hasActions, __ATOMIC_ACQUIRE)) on_exit(runActions, nullptr);
}

}  // namespace

int exitStatus() { return statusOfExit; }

void atVeryEnd(void (*action)()) {
  const RegistryLock lock;
  immortal<Actions>().push_back(action);
  __atomic_store_n(&hasActions, true, __ATOMIC_RELEASE);
}

}  // namespace hipx::hooks

void hipx_end_process(int status) {
  if (ftrylockfile(stdout) == 0) fflush(stdout);
  _exit(status);
}
