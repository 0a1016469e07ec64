// A plain HSA program that uses what newer_hsa.h declares. It opens hipx once HSA has those functions.
#include <dlfcn.h>

#include "../../vgpu/driver/hsa_device.h"
#include "newer_hsa.h"

namespace {

// The second is refused for its size, and the third is for the given engine.
void runOnDescribedQueues(uint8_t engine) {
  const Device device;
  newer::QueueDescription descriptions[3]{};
  descriptions[0].bytes = descriptions[2].bytes = 128 * sizeof(Packet);
  descriptions[0].priority = HSA_AMD_QUEUE_PRIORITY_HIGH;
  descriptions[1].bytes = 100 * sizeof(Packet);
  descriptions[2].engine = engine;
  CHECK(newer::createQueues(device.gpu, descriptions, 3) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
  CHECK(descriptions[1].queue == nullptr);
  for (const uint32_t i : {0, 2}) {
    CHECK(descriptions[i].queue->size == 128);
    await(submit(descriptions[i].queue, {device.kernel("set_flag", device.sharedPage(), i + 1)}));
    OK(hsa_queue_destroy(descriptions[i].queue));
  }
  const char* setting = getenv("ROCPROFILER_QUEUE_INTERPOSITION");
  fprintf(stderr, "interposition: %s\n", setting != nullptr ? setting : "unset");
}

// Two copies that share a signal, and then one back with a signal of its own.
void copyInBatches() {
  const Device device;
  char* host = device.allocate<char>(device.hostPool);
  char* vram = device.allocate<char>(device.vramPool);
  memset(host, 7, 300);
  hsa_signal_t shared = newSignal();
  hsa_signal_store_relaxed(shared, 2);
  const newer::CopyOperation up[] = {{1, 0, 0, 0, shared, host, device.cpu, device.gpu, vram, 100, {}},
                                     {1, 0, 0, 0, shared, host, device.cpu, device.gpu, vram + 100, 200, {}}};
  OK(newer::copyBatch(up, 2, 0, nullptr));
  const newer::CopyOperation down{1,          0,          0,           0,   newSignal(), vram,
                                  device.gpu, device.cpu, host + 1024, 300, {}};
  OK(newer::copyBatch(&down, 1, 1, &shared));
  await(down.signal);
  CHECK(hsa_signal_load_relaxed(shared) == 0 && memcmp(host, host + 1024, 300) == 0);
}

// The extended dispatch is submitted first, and depends on a kernel of another queue.
void dispatchInClusters() {
  const Device device;
  uint32_t* flag = device.sharedPage();
  const Packet plain = device.kernel("set_flag", flag);
  const Packet earlier = device.kernel("set_flag", device.sharedPage());
  const newer::ExtendedDispatch extended{static_cast<uint16_t>(plain.header & ~0xff),
                                         3,
                                         2,
                                         {64, 1, 1},
                                         0,
                                         3,
                                         5,
                                         1,
                                         {2, 1, 1},
                                         0,
                                         0,
                                         plain.group_segment_size,
                                         plain.kernel_object,
                                         plain.kernarg_address,
                                         earlier.completion_signal,
                                         plain.completion_signal};
  CHECK(staysPending(submit(device.queue, {asPacket(extended)})));
  submit(device.newQueue(), {earlier});
  await(plain.completion_signal);
  CHECK(*flag == 1);
}

}  // namespace

int main(int argc, char** argv) {
  OK(hsa_init());
  CHECK(dlopen(getenv("SDK_LIBRARY"), RTLD_NOW) != nullptr);
  return runCase(argc, argv,
                 {{"queues", [] { runOnDescribedQueues(0); }},
                  {"copy-engine", [] { runOnDescribedQueues(1); }},
                  {"batch", copyInBatches},
                  {"clusters", dispatchInClusters}});
}
