// A plain HSA program that uses the C++ SDK on itself, where queues, memory and HSA's life are under strain.
#include <dlfcn.h>

#include <atomic>
#include <csignal>
#include <hipx/hipx.hpp>
#include <thread>

#include "../../vgpu/driver/hsa_device.h"

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

thread_local bool starvesHipx = false;
std::atomic<int> forkHandlersOfHipx{0};

bool isInHipx(void* code) {
  Dl_info place{};
  return dladdr(code, &place) != 0 && strstr(place.dli_fname, "libhipx_sdk") != nullptr;
}

Packet unsignalled(Packet packet) {
  packet.completion_signal = {};
  return packet;
}

// Some releases hand the interceptor all of a doorbell's packets at once.
void batchOutgrowsTheRing() {
  const Device device;
  uint32_t* flags = device.sharedPage();
  for (const int added : {0, int{HIPX_MAX_ADDED_PACKETS}}) {
    std::vector<Packet> batch{device.kernel("await_flag", flags)};
    while (batch.size() < device.queue->size)
      batch.push_back(device.kernel("set_flag", flags + batch.size()));
    const auto add = [added, extra = unsignalled(barrier())](hipx::Packet& packet) {
      for (int i = 0; i < added; i++) CHECK(packet.addBefore(extra));
    };
    if (added != 0) hipx::onPacket(add);
    std::thread release([=] { usleep(50'000), __atomic_store_n(flags, 1, __ATOMIC_RELEASE); });
    device.run(batch);
    release.join();
    for (size_t i = 0; i < batch.size(); i++) CHECK(std::exchange(flags[i], 0) == 1);
  }
}

void waitsForASlowListener() {
  const Device device;
  std::atomic<bool> isStuck{true};
  std::atomic<int> records{0};
  hipx::onActivity([&](const hipx::Activity&) {
    while (isStuck) usleep(1000);
    records++;
  });
  const Packet kernel = unsignalled(device.kernel("set_flag", device.sharedPage()));
  int launches = 0;
  for (Clock::duration taken{}; taken < 900ms || launches < 16'384; launches++) {
    CHECK(launches < 20'000);
    const auto start = Clock::now();
    submit(device.queue, {kernel});
    taken = Clock::now() - start;
  }
  isStuck = false;
  CHECK(hipx::flushActivity() == 0 && records == launches);
}

void queueDiesUnderACountedKernel() {
  const Device device;
  std::atomic<int> counted{0};
  hipx::onActivity([&](const hipx::Activity& work) {
    counted += work.counter("SQ_WAVES") == 1 && work.flags < HIPX_ACTIVITY_COUNTERS_SHARED;
  });
  CHECK(hipx::counters::select({"SQ_WAVES"}));
  hsa_queue_t* doomed = device.newQueue();
  submit(doomed, {barrier(newSignal()), device.kernel("set_flag", device.sharedPage())});
  OK(hsa_queue_destroy(doomed));

  const auto start = Clock::now();
  hsa_queue_t* heir = device.newQueue();
  await(submit(heir, {device.kernel("set_flag", device.sharedPage())}));
  OK(hsa_queue_destroy(heir));
  CHECK(hipx::flushActivity() == 1 && counted == 1 && hipx::flushActivity() == 0);
  CHECK(Clock::now() - start < 2s);
}

void racingStarts() {
  static std::atomic<int> shutdowns{0};
  hipx::onShutdown([](hipx::Device&) { shutdowns++; });
  for (int round = 0; round < 3; round++) {
    std::thread threads[4];
    for (std::thread& thread : threads) thread = std::thread([] { OK(hsa_init()); });
    for (std::thread& thread : threads) thread.join();
    const Device device;
    for (size_t i = 0; i < std::size(threads); i++) OK(hsa_shut_down());
    CHECK(shutdowns == round);
    OK(hsa_shut_down());
    CHECK(shutdowns == round + 1);
  }
}

// HSA was started twice before hipx arrived, which takes that for once.
void outlivesAShutdownThatSeemsTheLast() {
  const Device device;
  static std::atomic<int> records{0};
  hipx::onActivity([](const hipx::Activity&) { records++; });
  const auto launch = [&](hsa_queue_t* queue) {
    await(submit(queue, {device.kernel("set_flag", device.sharedPage())}));
  };
  hsa_queue_t* cooperative = nullptr;
  OK(hsa_queue_create(device.gpu, 64, HSA_QUEUE_TYPE_COOPERATIVE, nullptr, nullptr, 0, 0, &cooperative));
  launch(device.queue);
  OK(hsa_shut_down());
  OK(hsa_shut_down());
  launch(cooperative);
  CHECK(hipx::flushActivity() == 0 && records == 2);
  OK(hsa_queue_destroy(cooperative));
  OK(hsa_shut_down());
}

void runsOutOfMemory() {
  const Device device;
  static std::atomic<int> records{0};
  hipx::onActivity([](const hipx::Activity&) { records++; });
  uint32_t* flags = device.sharedPage();
  for (const bool isStarved : {false, true, true, false}) {
    const std::vector<Packet> packets{device.kernel("set_flag", ++flags)};
    starvesHipx = isStarved;
    device.run(packets);
    starvesHipx = false;
    CHECK(*flags == 1);
  }
  CHECK(hipx::flushActivity() == 0 && records == 2);
}

void registersForkHandlersOnlyAtTheStart() {
  const int atStart = forkHandlersOfHipx;
  const Device device;
  hipx::onActivity([](const hipx::Activity&) {});
  hipx::onLaunch([](hipx::Launch&) {});
  device.run({device.kernel("set_flag", device.sharedPage())});
  CHECK(hipx::flushActivity() == 0 && atStart > 0 && forkHandlersOfHipx == atStart);
}

// The library's constructor raises the signal, so its handler runs under the loader's lock.
void selectsWhileALibraryLoads() {
  static bool hasAnswered = false;
  signal(SIGUSR1, [](int) { std::thread([] { hasAnswered = !hipx::counters::select({"NONE"}); }).join(); });
  CHECK(dlopen(getenv("RAISING_LIBRARY"), RTLD_NOW) != nullptr && hasAnswered);
}

void namesTheDriversNode() {
  const Device device;
  static std::atomic<int> node{0};
  hipx::onActivity([](const hipx::Activity& work) { node = work.agent; });
  hipx::onDeviceReady([](hipx::Device& gpu) {
    uint32_t hsaNode = 0;
    OK(hsa_agent_get_info(gpu.agent, HSA_AGENT_INFO_NODE, &hsaNode));
    printf("HSA's node %u\n", hsaNode);
  });
  device.run({device.kernel("set_flag", device.sharedPage())});
  CHECK(hipx::flushActivity() == 0);
  printf("the driver's node %d\n", node.load());
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the names are glibc's
extern "C" void* __libc_malloc(size_t size);

extern "C" void* malloc(size_t size) noexcept {
  return starvesHipx && isInHipx(__builtin_return_address(0)) ? nullptr : __libc_malloc(size);
}

extern "C" int __register_atfork(void (*before)(), void (*inParent)(), void (*inChild)(), void* library) {
  if (isInHipx(library)) forkHandlersOfHipx++;
  return reinterpret_cast<decltype(&__register_atfork)>(dlsym(RTLD_NEXT, "__register_atfork"))(
      before, inParent, inChild, library);
}
// NOLINTEND(bugprone-reserved-identifier)

int main(int argc, char** argv) {
  return runCase(argc, argv,
                 {{"batch", batchOutgrowsTheRing},
                  {"slow-listener", waitsForASlowListener},
                  {"dead-queue", queueDiesUnderACountedKernel},
                  {"racing-starts", racingStarts},
                  {"not-the-last", outlivesAShutdownThatSeemsTheLast},
                  {"no-memory", runsOutOfMemory},
                  {"fork-handlers", registersForkHandlersOnlyAtTheStart},
                  {"select-while-loading", selectsWhileALibraryLoads},
                  {"node", namesTheDriversNode}});
}
