// A tool that counts every call, and the packets. At the end it prints the counts that $COUNT names.
#include <hipx/abi/packets.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <hipx/tool.hpp>

namespace {

struct Count {
  std::atomic<const hipx_function*> function;
  std::atomic<long> calls;
};
// The functions are the elements of one array, so their addresses spread evenly.
Count counts[16381];
std::atomic<long> packets;
std::atomic<long> kernels;

int countCall(hipx_call*, const hipx_site* site) {
  Count& count = counts[reinterpret_cast<uintptr_t>(site->function) % (sizeof counts / sizeof *counts)];
  count.function = site->function;
  count.calls++;
  return 0;
}

void countPacket(void* event, void*) {
  constexpr uint64_t kKernelDispatch = 2;
  packets++;
  if ((static_cast<hipx_packet_event*>(event)->packet[0] & 0xff) == kKernelDispatch) kernels++;
}

void init() {
  const char* functions = getenv("HOOK");
  const hipx_hook hook{
      sizeof hook, functions != nullptr ? functions : "*", 0, countCall, nullptr, nullptr, nullptr, {}};
  hipx_add_hook(&hook);
  const char* names = getenv("COUNT");
  const hipx_listener listener{sizeof listener, countPacket, nullptr, nullptr, nullptr, {}};
  if (names != nullptr && (strstr(names, "packets") != nullptr || strstr(names, "kernels") != nullptr)) {
    hipx_on_packet(&listener);
  }
}

}  // namespace

HIPX_TOOL(init);

extern "C" long counted(const char* name) {
  if (strcmp(name, "packets") == 0) return packets;
  if (strcmp(name, "kernels") == 0) return kernels;
  long calls = 0;
  for (const Count& count : counts) {
    if (count.function != nullptr && strcmp(count.function.load()->name, name) == 0) calls += count.calls;
  }
  return calls;
}

__attribute__((destructor)) static void printCounts() {
  char* names = getenv("COUNT");
  for (const char* name = nullptr; (name = strsep(&names, " ")) != nullptr;)
    printf("%s=%ld\n", name, counted(name));
}
