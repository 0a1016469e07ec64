#include "hooks/reclaim.h"

#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <utility>

#include "common/immortal.h"
#include "common/page.h"
#include "hooks/registry_lock.h"
#include "hooks/thread_state.h"

namespace hipx::hooks {
namespace {

constexpr size_t kWorthABarrier = 4096;

struct BusyThread {
  const ThreadState* state;
  uint64_t completedCalls;

  bool hasMovedOn() const {
    return __atomic_load_n(&state->activity, __ATOMIC_ACQUIRE) == kIdle ||
           __atomic_load_n(&state->completedCalls, __ATOMIC_ACQUIRE) != completedCalls;
  }
};

struct Batch {
  std::vector<std::function<void()>> releases;
  std::vector<BusyThread> readers;
};

struct Retired {
  Batch open;
  std::list<Batch> sealed;
};

// Taking a page away makes the kernel interrupt every core that runs this process.
void barrierByShootdown() {
  void* page =
      mmap(nullptr, kPageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (page != MAP_FAILED) munmap(page, kPageBytes);
}

void barrierOnAllThreads() {
  const auto membarrier = [](int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; };
  if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) return;
  if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) && membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
    return;
  barrierByShootdown();
}

void seal(Retired& retired) {
  barrierOnAllThreads();
  for (const ThreadState* state = firstThreadState(); state != nullptr; state = state->next) {
    retired.open.readers.push_back({state, __atomic_load_n(&state->completedCalls, __ATOMIC_ACQUIRE)});
  }
  retired.sealed.push_back(std::exchange(retired.open, {}));
}

bool isDue(Batch& batch) {
  auto& readers = batch.readers;
  readers.erase(std::remove_if(readers.begin(), readers.end(), std::mem_fn(&BusyThread::hasMovedOn)),
                readers.end());
  return readers.empty();
}

}  // namespace

void retire(std::function<void()> release) {
  const RegistryLock lock;
  immortal<Retired>().open.releases.push_back(std::move(release));
}

bool collectRetired(bool promptly) {
  std::list<Batch> due;
  bool isNoneLeft = false;
  {
    const RegistryLock lock;
    auto& retired = immortal<Retired>();
    if (retired.open.releases.size() >= (promptly ? 1 : kWorthABarrier)) seal(retired);
    // A thread that holds up one batch was still there when the later ones were sealed.
    while (!retired.sealed.empty() && isDue(retired.sealed.front())) {
      due.splice(due.end(), retired.sealed, retired.sealed.begin());
    }
    isNoneLeft = retired.sealed.empty() && retired.open.releases.empty();
  }
  for (const Batch& batch : due) {
    for (const auto& release : batch.releases) release();
  }
  return isNoneLeft;
}

void waitUntilLeft(const std::vector<hipx_site>& sites) {
  barrierOnAllThreads();
  const auto first = reinterpret_cast<uintptr_t>(sites.data());
  const uintptr_t bytes = sites.size() * sizeof(hipx_site);
  for (const ThreadState* state = firstThreadState(); state != nullptr; state = state->next) {
    while (__atomic_load_n(&state->activity, __ATOMIC_ACQUIRE) - first < bytes) usleep(20);
  }
}

}  // namespace hipx::hooks
