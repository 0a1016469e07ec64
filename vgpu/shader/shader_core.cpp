// Spreads the groups of a dispatch over host threads, and keeps groups that wait for each other going.
#include "shader/shader_core.h"

#include <sched.h>

#include <numeric>
#include <system_error>
#include <thread>
#include <utility>

#include "shader/decode/disassembler.h"
#include "shader/launch.h"
#include "shader/work_group.h"

namespace vgpu {
namespace {

// Starting a thread costs about as much as a few thousand instructions.
constexpr u64 kInstructionsWorthAThread = 20'000;
// Without a cooperative launch, a thread keeps no more groups than this at once.
constexpr size_t kMaxResidentGroups = 1024;
constexpr u32 kPollingRoundsPerAdmission = 4;
constexpr u32 kIdleRoundsBeforeSleeping = 64;
constexpr auto kIdleSleep = std::chrono::microseconds(100);
constexpr size_t kMaxSpareGroups = 16;
constexpr u32 kDefaultFloatControl = 0x1f80;

u32 usableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

using Groups = std::vector<std::unique_ptr<WorkGroup>>;

// Keeps a few groups' memory from one dispatch to the next.
class GroupPool {
 public:
  std::unique_ptr<WorkGroup> take() {
    const std::lock_guard lock(mutex_);
    if (spare_.empty()) return std::make_unique<WorkGroup>();
    std::unique_ptr<WorkGroup> group = std::move(spare_.back());
    spare_.pop_back();
    return group;
  }

  void giveBack(Groups& groups) {
    const std::lock_guard lock(mutex_);
    for (auto& group : groups) {
      if (spare_.size() < kMaxSpareGroups) spare_.push_back(std::move(group));
    }
  }

 private:
  std::mutex mutex_;
  Groups spare_;
};

u64 total(const CountsByUnit& counts) { return std::accumulate(counts.begin(), counts.end(), u64{0}); }

void addCounts(ExecutionCounts& sum, u64 waves, const CountsByUnit& counts) {
  const auto of = [&](Unit unit) { return counts[static_cast<size_t>(unit)]; };
  sum.waves += waves;
  sum.instructions += total(counts);
  sum.vectorAlu += of(Unit::VectorAlu);
  sum.scalarAlu += of(Unit::ScalarAlu);
  sum.scalarMemory += of(Unit::ScalarMemory);
  sum.lds += of(Unit::Lds);
  sum.flat += of(Unit::FlatRead) + of(Unit::FlatWrite);
  sum.vectorMemoryReads += of(Unit::FlatRead) + of(Unit::BufferRead);
  sum.vectorMemoryWrites += of(Unit::FlatWrite) + of(Unit::BufferWrite);
}

// One thread's part of a dispatch. The first `resident` of its groups are under way.
struct Worker {
  explicit Worker(const Launch& launch) : context{launch, MemoryView(launch.device.memory), {}} {}

  u64 instructions() const {
    u64 sum = 0;
    for (const CountsByUnit& engine : counts) sum += total(engine);
    return sum;
  }

  ThreadContext context;
  Groups groups;
  size_t resident = 0;
  std::array<CountsByUnit, kMaxShaderEngines> counts{};
  std::array<u64, kMaxShaderEngines> waves{};
};

class Execution {
 public:
  Execution(const Launch& launch, GroupPool& pool) : launch_(launch), pool_(pool) {}

  CountsByEngine run() {
    work(true);
    for (std::thread& helper : helpers_) helper.join();
    if (failure_) std::rethrow_exception(failure_);
    return counts_;
  }

 private:
  bool stopped() const {
    const std::atomic<bool>* cancelled = launch_.dispatch.cancelled;
    return failed_.load(std::memory_order_relaxed) ||
           (cancelled && cancelled->load(std::memory_order_relaxed));
  }

  void work(bool mayRecruit) {
    _mm_setcsr(kDefaultFloatControl);  // threads inherit the program's rounding and flushing
    Worker worker(launch_);
    std::exception_ptr failure;
    try {
      runGroups(worker, mayRecruit);
    } catch (...) {
      failure = std::current_exception();
      failed_ = true;
    }
    pool_.giveBack(worker.groups);
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = failure;
    for (u32 n = 0; n < kMaxShaderEngines; n++) addCounts(counts_[n], worker.waves[n], worker.counts[n]);
  }

  // A thread runs one group at a time, and takes on more only while those it has seem to wait for others.
  void runGroups(Worker& worker, bool mayRecruit) {
    u32 pollingRounds = 0;
    u32 idleRounds = 0;
    while (!stopped() && (worker.resident > 0 || admit(worker))) {
      const bool someEnded = runRound(worker);
      if (mayRecruit && worker.instructions() > kInstructionsWorthAThread) {
        mayRecruit = false;
        recruit();
      }
      const Activity activity = std::exchange(worker.context.activity, {});
      if (someEnded || !(activity.polled || activity.slept)) {
        pollingRounds = idleRounds = 0;
        continue;
      }
      const bool due =
          ++pollingRounds % kPollingRoundsPerAdmission == 0 && worker.resident < kMaxResidentGroups;
      if ((launch_.dispatch.cooperative || due) && admit(worker)) {
        idleRounds = 0;
        continue;
      }
      idleRounds = activity.polled && activity.slept && !activity.wrote ? idleRounds + 1 : 0;
      if (idleRounds > kIdleRoundsBeforeSleeping)
        std::this_thread::sleep_for(kIdleSleep);
      else if (activity.slept || !activity.wrote)
        std::this_thread::yield();
    }
  }

  // Gives each resident group a turn, and returns whether any ended.
  bool runRound(Worker& worker) {
    const size_t before = worker.resident;
    for (size_t n = 0; n < worker.resident && !stopped();) {
      WorkGroup& group = *worker.groups[n];
      worker.context.memory.forgetUnmapped();
      if (group.takeTurn(worker.counts[group.engine()]))
        std::swap(worker.groups[n], worker.groups[--worker.resident]);
      else
        n++;
    }
    return worker.resident < before;
  }

  bool admit(Worker& worker) {
    const u64 index = nextGroup_.fetch_add(1, std::memory_order_relaxed);
    if (index >= launch_.groupCount) return false;
    if (worker.resident == worker.groups.size()) worker.groups.push_back(pool_.take());
    WorkGroup& group = *worker.groups[worker.resident++];
    group.start(worker.context, index);
    worker.waves[group.engine()] += group.waveCount();
    return true;
  }

  // The helpers belong to this dispatch alone, so kernels that wait for each other cannot starve it.
  void recruit() {
    const u64 started = std::min(nextGroup_.load(), launch_.groupCount);
    const u64 wanted = std::min<u64>(usableCores() - 1, launch_.groupCount - started);
    try {
      while (helpers_.size() < wanted) helpers_.emplace_back([this] { work(false); });
    } catch (const std::system_error&) {
      // Fewer threads will do.
    }
  }

  const Launch& launch_;
  GroupPool& pool_;
  std::vector<std::thread> helpers_;
  std::atomic<bool> failed_{false};
  alignas(64) std::atomic<u64> nextGroup_{0};
  std::mutex mutex_;
  std::exception_ptr failure_;
  CountsByEngine counts_{};
};

}  // namespace

struct ShaderCore::State {
  Device device;
  GroupPool pool;
  CodeCaches code;  // running kernels keep the one that they began with
};

ShaderCore::ShaderCore(const GpuMemory& memory, const GpuClock& clock,
                       std::function<void(u32 eventId)> raiseEvent)
    : state_(new State{
          {memory, clock, std::move(raiseEvent), {}},
          {},
          {std::make_shared<CodeCache>(memory, kHalfOfLanes), std::make_shared<CodeCache>(memory, kLanes)}}) {
  loadDisassembler();
}

ShaderCore::~ShaderCore() = default;

CountsByEngine ShaderCore::run(const Dispatch& dispatch) {
  const Launch launch(state_->device, dispatch, state_->code);
  return Execution(launch, state_->pool).run();
}

void ShaderCore::invalidateInstructionCache(u64 address, u64 size) {
  for (std::shared_ptr<CodeCache>& cache : state_->code) {
    const std::shared_ptr<CodeCache> old = std::atomic_load(&cache);
    // aqlprofile asks for this after every read, for its output.
    if (!old->holdsAnyOf(address, size)) continue;
    std::atomic_store(&cache, std::make_shared<CodeCache>(state_->device.memory, old->laneCount()));
  }
}

}  // namespace vgpu
