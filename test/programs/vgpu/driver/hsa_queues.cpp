// Queues, clocks, page rights and trap handlers, as a plain HSA program meets them.
#include <dlfcn.h>
#include <hsa/amd_hsa_signal.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdarg>
#include <filesystem>
#include <numeric>

#include "kfd_client.h"

namespace {

void release(uint32_t* flag) { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); }

uint64_t systemTime() {
  uint64_t time;
  OK(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &time));
  return time;
}

void runOneKernel(const Device& device) {
  uint32_t* flag = device.sharedPage();
  device.run({device.kernel("set_flag", flag)});
  CHECK(*flag == 1);
}

void barrierBitWaits() {
  Device device;
  uint32_t *gate = device.sharedPage(), *flag = device.sharedPage();
  hsa_signal_t done =
      submit(device.queue, {device.kernel("await_flag", gate), device.kernel("set_flag", flag)});
  CHECK(staysPending(done) && *flag == 0);
  release(gate);
  await(done);
  CHECK(*flag == 1);
}

void kernelsOverlap() {
  Device device;
  uint32_t* flag = device.sharedPage();
  device.run(
      {device.kernel("await_flag", flag), withoutBarrierBit(device.kernel("set_flag", flag)), barrier()});
}

void barrierOvertakes() {
  Device device;
  uint32_t* gate = device.sharedPage();
  const Packet kernel = device.kernel("await_flag", gate);
  device.run({kernel, withoutBarrierBit(barrier())});
  CHECK(hsa_signal_load_scacquire(kernel.completion_signal) == 1);
  CHECK(hsa_queue_load_read_index_scacquire(device.queue) == 0);
  release(gate);
  await(kernel.completion_signal);
  CHECK(hsa_queue_load_read_index_scacquire(device.queue) == 2);
}

void barrierDependencies() {
  Device device;
  hsa_signal_t first = newSignal(), second = newSignal();
  hsa_signal_t both = submit(device.queue, {barrier(first, second)});
  hsa_signal_t either = submit(device.newQueue(), {barrier(first, second, HSA_PACKET_TYPE_BARRIER_OR)});
  CHECK(staysPending(either));
  hsa_signal_store_screlease(second, 0);
  await(either);
  CHECK(staysPending(both));
  hsa_signal_store_screlease(first, 0);
  await(both);
}

void destroyUnderKernel() {
  Device device;
  CHECK(staysPending(submit(device.queue, {device.kernel("await_flag", device.sharedPage())})));
  OK(hsa_queue_destroy(device.queue));
  device.queue = device.newQueue();
  runOneKernel(device);
}

void unknownPacket() {
  Device device;
  Packet packet = barrier();
  packet.header = 9;
  device.run({packet});
}

void clocksDiffer() {
  Device first(0), second(1);
  Kfd::Clocks before, after, other;
  CHECK(Kfd(first).readClocks(before));
  usleep(10'000);
  CHECK(Kfd(first).readClocks(after) && Kfd(second).readClocks(other));
  CHECK(after.system - before.system == 40 * (after.gpu - before.gpu));
  CHECK(after.system != 40 * after.gpu);
  CHECK(other.system - 40 * other.gpu != after.system - 40 * after.gpu);
}

void timestamps() {
  Device device;
  hsa_signal_t untimed = submit(device.queue, {device.kernel("set_flag", device.sharedPage())});
  await(untimed);
  const auto& raw = *reinterpret_cast<amd_signal_t*>(untimed.handle);
  CHECK(raw.start_ts == 0 && raw.end_ts == 0);

  OK(hsa_amd_profiling_set_profiler_enabled(device.queue, 1));
  uint32_t* gate = device.sharedPage();
  const uint64_t submitted = systemTime();
  hsa_signal_t done = submit(device.queue, {device.kernel("await_flag", gate)});
  CHECK(staysPending(done));
  const uint64_t released = systemTime();
  release(gate);
  await(done);
  hsa_amd_profiling_dispatch_time_t time;
  OK(hsa_amd_profiling_get_dispatch_time(device.gpu, done, &time));
  const uint64_t tick = 50;  // in ns, with room for rounding
  CHECK(submitted < time.start + tick && time.start < time.end);
  CHECK(released < time.end + tick && time.end <= systemTime());
}

// The copy waits for a signal, is timed, and wakes a sleeping thread.
void copyEngine() {
  Device device;
  uint32_t *source = device.sharedPage(), *result = device.sharedPage(),
           *vram = device.allocate(device.vramPool);
  OK(hsa_amd_profiling_async_copy_enable(true));
  hsa_signal_t gate = newSignal(), there = newSignal(), back = newSignal();
  OK(hsa_amd_memory_async_copy(vram, device.gpu, source, device.cpu, 4001, 1, &gate, there));
  OK(hsa_amd_memory_async_copy(result, device.cpu, vram, device.gpu, 4001, 1, &there, back));
  CHECK(staysPending(there));
  memset(source, 7, kPage);
  const uint64_t released = systemTime();
  hsa_signal_store_screlease(gate, 0);
  await(back);
  CHECK(result[0] == 0x07070707 && result[1000] == 7 && result[1001] == 0);
  hsa_amd_profiling_async_copy_time_t time;
  OK(hsa_amd_profiling_get_async_copy_time(there, &time));
  CHECK(released < time.start + 50 && time.start < time.end && time.end <= systemTime());
}

void copyBox() {
  Device device;
  uint32_t *source = device.sharedPage(), *target = device.sharedPage();
  std::iota(source, source + 1024, 0);
  const hsa_pitched_ptr_t from{source, 16 * 4, 16 * 16 * 4}, to{target, 8 * 4, 8 * 8 * 4};
  const hsa_dim3_t fromCorner{2 * 4, 3, 1}, toCorner{1 * 4, 2, 3}, size{5 * 4, 4, 2};
  hsa_signal_t done = newSignal();
  OK(hsa_amd_memory_async_copy_rect(&to, &toCorner, &from, &fromCorner, &size, device.gpu, hsaHostToDevice, 0,
                                    nullptr, done));
  await(done);
  for (uint32_t i = 0; i < 1024; i++) {
    const uint32_t x = i % 8 - 1, y = i / 8 % 8 - 2, z = i / 64 - 3;
    CHECK(target[i] == (x < 5 && y < 4 && z < 2 ? (x + 2) + (y + 3) * 16 + (z + 1) * 256 : 0));
  }
}

// ROCr never sends these commands, so this has an SDMA queue of its own.
void runSdma(const Device& device, const std::vector<uint32_t>& commands) {
  const Kfd kfd(device);
  uint32_t* ring = device.sharedPage();
  auto* positions = reinterpret_cast<uint64_t*>(device.sharedPage());
  uint64_t* doorbell = kfd.createSdmaQueue(ring, &positions[0], &positions[1]);
  std::copy(commands.begin(), commands.end(), ring);
  positions[0] = commands.size() * sizeof(uint32_t);
  __atomic_store_n(doorbell, positions[0], __ATOMIC_RELEASE);
  while (__atomic_load_n(&positions[1], __ATOMIC_ACQUIRE) != positions[0]) usleep(1000);
}

void fillAndFence() {
  Device device;
  uint32_t* page = device.sharedPage();
  const uint32_t low = reinterpret_cast<uintptr_t>(page), high = reinterpret_cast<uintptr_t>(page) >> 32;
  const uint32_t fillBytes = 11, fillWords = 11 | 2u << 30, fence = 5;
  runSdma(device, {fillWords, low + 4, high, 0x11223344, 8,  // three words
                   fillBytes, low + 21, high, 0x55, 1,       // two bytes
                   fence, low + 24, high, 99});
  const std::vector<uint32_t> expected{0, 0x11223344, 0x11223344, 0x11223344, 0, 0x555500, 99, 0};
  CHECK(std::vector<uint32_t>(page, page + 8) == expected);
}

void unknownSdmaCommand() { runSdma(Device(), {0x7f}); }

void printAddress(const void* address) {
  printf("%p\n", address);
  fflush(stdout);
}

void writeReadOnly() {
  Device device;
  uint32_t* page = Kfd(device).mapPage(0);
  release(page);
  device.run({device.kernel("await_flag", page)});
  printAddress(page);
  device.run({device.kernel("set_flag", page)});
}

void writeAcrossEnd() {
  Device device;
  char* end = reinterpret_cast<char*>(Kfd(device).mapPage(Kfd::kWritable)) + kPage;
  device.run({device.kernel("set_flag", end - 4)});
  printAddress(end);
  device.run({device.kernel("set_flag", end - 2)});
}

void executeData() {
  Device device;
  char name[64];
  OK(hsa_agent_get_info(device.gpu, HSA_AGENT_INFO_NAME, name));
  const uint32_t endProgram = strcmp(name, "gfx1100") == 0 ? 0xbfb00000 : 0xbf810000;
  Packet packet = device.kernel("set_flag", device.sharedPage());
  for (uint32_t rights : {Kfd::kExecutable, Kfd::kWritable}) {
    constexpr uint32_t kEntry = 256;
    uint32_t* page = Kfd(device).mapPage(rights);
    OK(hsa_memory_copy(page, reinterpret_cast<void*>(device.kernelObject("set_flag")), 64));
    reinterpret_cast<int64_t*>(page)[2] = kEntry;
    page[kEntry / 4] = endProgram;
    packet.kernel_object = reinterpret_cast<uint64_t>(page);
    packet.completion_signal = newSignal();
    if (rights != Kfd::kExecutable) printAddress(&page[kEntry / 4]);
    device.run({packet});
  }
}

void copyAcrossEnd() {
  Device device;
  const auto page = reinterpret_cast<uintptr_t>(Kfd(device).mapPage(Kfd::kWritable));
  const uint32_t low = page, high = page >> 32, copy = 1;
  printAddress(reinterpret_cast<void*>(page + kPage));
  runSdma(device, {copy, 96, 0, low, high, low + 4000, high});
}

void restart() {
  for (int round = 0; round < 3; round++) {
    runOneKernel(Device());
    OK(hsa_shut_down());
  }
}

// A child can start a runtime of its own, but has no use of its parent's driver.
void forkWithoutExec() {
  auto inChild = [](auto body) {
    pid_t child = fork();
    if (child == 0) body(), _exit(0);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  };
  inChild([] { runOneKernel(Device()); });
  Device device;
  const Kfd kfd(device);
  Kfd::Clocks clocks;
  inChild([&] { CHECK(!kfd.readClocks(clocks)); });
  runOneKernel(device);
}

void signalsStayWithProgram() {
  runOneKernel(Device());
  int checked = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(thread.path() / "status");
    std::string key, name;
    if (!(status >> key >> name) || name.find("vgpu") != 0) continue;
    while (status >> key && key != "SigBlk:") {
    }
    uint64_t blocked = 0;
    status >> std::hex >> blocked;
    for (int signal : {SIGINT, SIGTERM, SIGALRM, SIGUSR1}) CHECK(blocked >> (signal - 1) & 1);
    checked++;
  }
  CHECK(checked > 0);
}

uint64_t lastTrapHandler;

// Sets our handler, and traps into it.
void handleTrap(const Device& device) {
  const uint64_t descriptor = device.kernelObject("handler");
  int64_t entryOffset;
  OK(hsa_memory_copy(&entryOffset, reinterpret_cast<void*>(descriptor + 16), sizeof entryOffset));
  uint32_t* memory = device.sharedPage();
  Kfd(device).setTrapHandler(descriptor + entryOffset, memory);
  device.run({device.kernel("do_trap", nullptr)});
  printf("the handler wrote %u\n", *memory);
}

// The first GPU keeps ROCr's handler, which reports the trap.
void trapHandlerPerGpu() {
  Device first(0), second(1);
  handleTrap(second);
  first.run({first.kernel("do_trap", nullptr)});
}

void trapHandlerRestored() {
  restart();
  Device last(1);
  const uint64_t runtimeHandler = lastTrapHandler;
  handleTrap(last);
  Kfd(last).setTrapHandler(runtimeHandler, nullptr);
  last.run({last.kernel("do_trap", nullptr)});
}

}  // namespace

// The only way to learn where ROCr's trap handler is.
extern "C" int ioctl(int fd, unsigned long request, ...) noexcept {
  static auto next = reinterpret_cast<decltype(&ioctl)>(dlsym(RTLD_NEXT, "ioctl"));
  va_list rest;
  va_start(rest, request);
  auto* argument = va_arg(rest, uint64_t*);
  va_end(rest);
  if (_IOC_TYPE(request) == 'K' && _IOC_NR(request) == 0x13) lastTrapHandler = *argument;
  return next(fd, request, argument);
}

int main(int argc, char** argv) {
  return runCase(argc, argv,
                 {{"barrier-bit-waits", barrierBitWaits},
                  {"kernels-overlap", kernelsOverlap},
                  {"barrier-overtakes", barrierOvertakes},
                  {"barrier-dependencies", barrierDependencies},
                  {"destroy-under-kernel", destroyUnderKernel},
                  {"unknown-packet", unknownPacket},
                  {"clocks-differ", clocksDiffer},
                  {"timestamps", timestamps},
                  {"copy-engine", copyEngine},
                  {"copy-box", copyBox},
                  {"fill-and-fence", fillAndFence},
                  {"unknown-sdma-command", unknownSdmaCommand},
                  {"write-read-only", writeReadOnly},
                  {"write-across-end", writeAcrossEnd},
                  {"execute-data", executeData},
                  {"copy-across-end", copyAcrossEnd},
                  {"restart", restart},
                  {"fork-without-exec", forkWithoutExec},
                  {"signals-stay-with-program", signalsStayWithProgram},
                  {"trap-handler-per-gpu", trapHandlerPerGpu},
                  {"trap-handler-restored", trapHandlerRestored}});
}
