// Times hipPeekAtLastError under a TypeScript tool, and its floors. Prints a line of JSON, in nanoseconds.
//
// The tool counts the calls once hipApiName(kBlocking) or hipApiName(kObserving) has asked it to. All figures
// are taken in turns within this one process, since a virtual machine's cores move apart and together.
#include <hip/hip_runtime_api.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

enum Hook : uint32_t { kNone, kBlocking, kObserving };
constexpr int kRounds = 15;

cpu_set_t allowed;
std::atomic<uint64_t> countedCalls{0};
bool isCounted = false;

// To the first or the second of the cores that this process may use. Negative lifts it.
void pin(pid_t thread, int position) {
  cpu_set_t chosen = allowed;
  for (int cpu = 0, seen = 0; position >= 0 && cpu < CPU_SETSIZE; cpu++) {
    if (CPU_ISSET(cpu, &allowed) && seen++ != position) CPU_CLR(cpu, &chosen);
  }
  if (sched_setaffinity(thread, sizeof chosen, &chosen) != 0) exit(3);
}

template <class Work>
double timeEach(int count, Work work) {
  const auto start = Clock::now();
  for (int done = 0; done < count; done++) work();
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count() / count;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// Short batches, so that most of them escape other processes.
template <class Work>
double typicalTime(Work work) {
  std::vector<double> batches(40);
  for (double& batch : batches) batch = timeEach(500, work);
  return median(batches);
}

void call() { (void)hipPeekAtLastError(); }

void use(Hook hook) {
  hipApiName(hook);
  isCounted = hook != kNone;
}

// An answer that is written at once finds the cache line still at hand. After any work, it must fetch it
// again.
template <class Work>
double roundTrip(Work beforeAnswering) {
  auto* turn = new (mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
      std::atomic<int>(0);
  const pid_t child = fork();
  if (child == 0) {
    pin(0, 1);
    alarm(60);
    for (int seen = 0; seen >= 0; __builtin_ia32_pause()) {
      seen = turn->load(std::memory_order_acquire);
      if (seen != 1) continue;
      beforeAnswering();
      turn->store(0, std::memory_order_release);
    }
    _exit(0);
  }
  const double time = typicalTime([&] {
    turn->store(1, std::memory_order_release);
    while (turn->load(std::memory_order_acquire) != 0) __builtin_ia32_pause();
  });
  turn->store(-1);
  waitpid(child, nullptr, 0);
  return time;
}

double backToBack() {
  uint64_t calls = 0;
  const double time = typicalTime([&] { call(), calls++; });
  countedCalls += isCounted ? calls : 0;
  return time;
}

// The mean, with every wait for room. Many times more calls than the buffer holds.
double sustained() {
  constexpr int kCalls = 200'000;
  countedCalls += kCalls;
  return timeEach(kCalls, call);
}

double sparse(useconds_t gap, int calls) {
  std::vector<double> times(calls);
  for (double& time : times) usleep(gap), time = timeEach(1, call);
  countedCalls += isCounted ? calls : 0;
  return median(times);
}

// The time that passes for each call, all threads together.
double crowded() {
  constexpr int kThreads = 8;
  constexpr int kCalls = 2000;
  countedCalls += kThreads * kCalls;
  const auto runThreads = [] {
    std::vector<std::thread> threads(kThreads);
    for (std::thread& thread : threads) thread = std::thread([] { timeEach(kCalls, call); });
    for (std::thread& thread : threads) thread.join();
  };
  return timeEach(1, runThreads) / (kThreads * kCalls);
}

// The mean, with some work of the program's own before each.
template <class Call>
double amidWork(Call once) {
  constexpr int kCalls = 2000;
  double sum = 0;
  for (int done = 0; done < kCalls; done++) {
    for (volatile int step = 0; step < 20'000; step++) continue;
    sum += timeEach(1, once);
  }
  return sum / kCalls;
}

template <class Work>
pid_t inChild(Work forever) {
  const pid_t child = fork();
  for (alarm(child == 0 ? 120 : 0); child == 0;) forever();
  return child;
}

// With five busy processes for each core. In a plain futex round trip, each side wakes the other and sleeps.
void measureUnderLoad(std::map<std::string, std::vector<double>>& samples) {
  auto* turn = new (mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
      std::atomic<int>(0);
  const auto await = [turn](int own) {
    while (*turn != own) syscall(SYS_futex, turn, FUTEX_WAIT, 1 - own, nullptr);
  };
  const auto pass = [turn](int other) {
    *turn = other;
    syscall(SYS_futex, turn, FUTEX_WAKE, 1);
  };
  std::vector<pid_t> children{inChild([&] { await(1), pass(0); })};
  for (int busy = 0; busy < 5 * CPU_COUNT(&allowed); busy++)
    children.push_back(inChild([] { (void)Clock::now(); }));
  for (int round = 0; round < kRounds; round++) {
    samples["futexUnderLoad"].push_back(amidWork([&] { pass(1), await(0); }));
    samples["underLoad"].push_back(amidWork([] { call(), countedCalls++; }));
  }
  for (const pid_t child : children) kill(child, SIGKILL), waitpid(child, nullptr, 0);
}

}  // namespace

int main() {
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 2;
  if (hipSetDevice(0) != hipSuccess) return 2;
  const pid_t node = atoi(hipApiName(kNone));
  std::map<std::string, std::vector<double>> samples;
  for (int round = 0; round < kRounds; round++) {
    pin(0, 0);
    pin(node, 1);
    use(kNone);
    samples["bare"].push_back(backToBack());
    samples["roundTrip"].push_back(roundTrip([] {}));
    samples["roundTripWithWork"].push_back(roundTrip([] { (void)Clock::now(); }));
    use(kBlocking);
    samples["blocking"].push_back(backToBack());
    use(kObserving);
    samples["observing"].push_back(sustained());

    pin(0, -1);
    pin(node, -1);
    use(kNone);
    samples["bareApart"].push_back(sparse(100, 200));
    use(kBlocking);
    usleep(200'000);  // so that the host forgets the contest for its core
    samples["apart100us"].push_back(sparse(100, 200));
    samples["apart10ms"].push_back(sparse(10'000, 5));
    samples["crowded"].push_back(crowded());
  }
  measureUnderLoad(samples);
  printf("{");
  for (const auto& [name, values] : samples) printf("\"%s\": %.1f, ", name.c_str(), median(values));
  printf("\"calls\": %lu}\n", countedCalls.load());
}
