// Counters through the aqlprofile extension: used rightly, and with each rule broken.
#include <hsa/hsa_ven_amd_aqlprofile.h>

#include <cinttypes>
#include <sstream>
#include <utility>

#include "kfd_client.h"

namespace {

using Event = hsa_ven_amd_aqlprofile_event_t;

constexpr Event sq(uint32_t id) { return {HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_SQ, 0, id}; }
constexpr Event grbm(uint32_t id) { return {HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_GRBM, 0, id}; }
constexpr Event kWaves = sq(4);
constexpr size_t kCommandBytes = 4 * kPage;

hsa_ven_amd_aqlprofile_pfn_t extension() {
  hsa_ven_amd_aqlprofile_pfn_t table;
  OK(hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_AQLPROFILE, 1, sizeof table, &table));
  return table;
}

void* executableMemory(const Device& device) {
  constexpr uint32_t kExecutable = 4;
  void* memory;
  // Releases that refuse the flag make everything executable.
  if (hsa_amd_memory_pool_allocate(device.hostPool, kCommandBytes, kExecutable, &memory)) {
    return device.allocate(device.hostPool, kCommandBytes);
  }
  OK(hsa_amd_agents_allow_access(1, &device.gpu, nullptr, memory));
  return memory;
}

struct Counting {
  Counting(const Device& device, std::vector<Event> wanted, void* commands = nullptr, void* output = nullptr)
      : events(std::move(wanted)) {
    profile.agent = device.gpu;
    profile.type = HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC;
    profile.events = events.data();
    profile.event_count = events.size();
    if (api.hsa_ven_amd_aqlprofile_start(&profile, nullptr)) {
      const char* reason;
      OK(api.hsa_ven_amd_aqlprofile_error_string(&reason));
      printf("refused: %s\n", reason);
      fflush(stdout);
      _Exit(2);
    }
    CHECK(profile.command_buffer.size <= kCommandBytes && profile.output_buffer.size <= kPage);
    profile.command_buffer.ptr = commands ? commands : executableMemory(device);
    profile.output_buffer.ptr = output ? output : device.sharedPage();
    start = build(api.hsa_ven_amd_aqlprofile_start);
    read = build(api.hsa_ven_amd_aqlprofile_read);
    stop = build(api.hsa_ven_amd_aqlprofile_stop);
  }

  template <class Builder>
  Packet build(Builder builder) {
    hsa_ext_amd_aql_pm4_packet_t packet{};
    OK(builder(&profile, &packet));
    packet.header = HSA_PACKET_TYPE_VENDOR_SPECIFIC | kBarrierBit;
    packet.completion_signal = newSignal();
    return asPacket(packet);
  }

  // A line for each sample: block, event, value.
  void print() const {
    auto printSample = [](hsa_ven_amd_aqlprofile_info_type_t, hsa_ven_amd_aqlprofile_info_data_t* sample,
                          void*) {
      const Event& event = sample->pmc_data.event;
      printf("%s %u %" PRIu64 "\n", event.block_name == kWaves.block_name ? "SQ" : "GRBM", event.counter_id,
             sample->pmc_data.result);
      return HSA_STATUS_SUCCESS;
    };
    OK(api.hsa_ven_amd_aqlprofile_iterate_data(&profile, printSample, nullptr));
  }

  const hsa_ven_amd_aqlprofile_pfn_t api = extension();
  std::vector<Event> events;
  hsa_ven_amd_aqlprofile_profile_t profile{};
  Packet start, read, stop;
};

Packet work(const Device& device, uint32_t waves = 100) {
  return device.kernel("known_counts", device.sharedPage(), waves);
}

void countAndPrint(const Device& device, const Counting& counting) {
  device.run({counting.start, work(device), counting.read, counting.stop});
  counting.print();
}

void count(std::vector<Event> events) {
  Device device;
  countAndPrint(device, Counting(device, std::move(events)));
}

void allEvents() {
  std::vector events{kWaves, grbm(0), grbm(2)};
  std::istringstream numbers(getenv("SQ_EVENTS"));  // which differ between GPUs
  for (uint32_t number; numbers >> number;) events.push_back(sq(number));
  count(events);
}

// A kernel that was cancelled with its queue does not keep the GPU active.
void idleCycles() {
  Device device;
  hsa_queue_t* cancelled = device.newQueue();
  await(submit(cancelled, {device.kernel("await_flag", device.sharedPage()), withoutBarrierBit(barrier())}));
  OK(hsa_queue_destroy(cancelled));
  Counting counting(device, {grbm(0), grbm(2)});
  device.run({counting.start, counting.read, counting.stop});
  counting.print();
}

// Only the middle kernel of the second round is counted.
void secondRound() {
  Device device;
  Counting first(device, {sq(58), sq(57)}), second(device, {kWaves});
  device.run({first.start, work(device), first.read, first.stop, work(device), second.start, work(device, 7),
              second.read, work(device), second.stop});
  second.print();
}

void withoutRead() {
  Device device;
  Counting counting(device, {kWaves});
  device.run({counting.start, work(device), counting.stop});
  counting.print();
}

// 100 waves on the counting queue, and meanwhile 20 on another queue and 3 on another GPU.
void sharedByQueues() {
  Device device(0), otherGpu(1);
  Counting counting(device, {kWaves}), onOtherGpu(otherGpu, {kWaves}), enabling(device, {kWaves});
  hsa_queue_t* otherQueue = device.newQueue();
  await(submit(otherQueue, {enabling.start, enabling.stop}));
  device.run({counting.start, work(device)});
  await(submit(otherQueue, {work(device, 20)}));
  otherGpu.run({onOtherGpu.start, work(otherGpu, 3), onOtherGpu.stop});
  device.run({counting.read, counting.stop});
  counting.print();
}

void enableCommand() {
  Device device;
  Counting counting(device, {kWaves}), enabling(device, {kWaves});
  const Packet enable = enabling.build([&](hsa_ven_amd_aqlprofile_profile_t* profile, void* packet) {
    void* commands = std::exchange(profile->command_buffer.ptr, nullptr);
    OK(enabling.api.hsa_ven_amd_aqlprofile_get_info(profile, HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD,
                                                    nullptr));
    profile->command_buffer.ptr = commands;
    return enabling.api.hsa_ven_amd_aqlprofile_get_info(profile, HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD,
                                                        packet);
  });
  device.run({counting.start});
  await(submit(device.newQueue(), {work(device, 20), enable, work(device, 3)}));
  device.run({counting.read, counting.stop});
  counting.print();
}

void commandsNotExecutable() {
  Device device;
  countAndPrint(device, Counting(device, {kWaves}, Kfd(device).mapPage(Kfd::kWritable)));
}

void outputNotMapped() {
  Device device;
  alignas(kPage) static char output[kPage];
  countAndPrint(device, Counting(device, {kWaves}, nullptr, output));
}

void outputCached() {
  Device device;
  countAndPrint(device, Counting(device, {kWaves}, nullptr, device.allocate(device.hostPool)));
}

// Does something to the buffers while a counted kernel waits.
void inFlight(void (*misuse)(const Device&, Counting&)) {
  Device device;
  Counting counting(device, {kWaves});
  hsa_signal_t gate = newSignal();
  hsa_signal_t done =
      submit(device.queue, {counting.start, barrier(gate), work(device), counting.read, counting.stop});
  await(counting.start.completion_signal);
  misuse(device, counting);
  hsa_signal_store_screlease(gate, 0);
  await(done);
}

void commandsChanged() {
  inFlight([](const Device& device, Counting& counting) {
    Counting(device, {grbm(0)}, counting.profile.command_buffer.ptr);
  });
}

void commandsFreed() {
  inFlight([](const Device&, Counting& counting) {
    OK(hsa_amd_memory_pool_free(counting.profile.command_buffer.ptr));
  });
}

void outputFreed() {
  inFlight([](const Device&, Counting& counting) {
    OK(hsa_amd_memory_pool_free(counting.profile.output_buffer.ptr));
  });
}

void outputReused() {
  inFlight([](const Device& device, Counting& counting) {
    Counting second(device, {kWaves}, nullptr, counting.profile.output_buffer.ptr);
    device.run({second.start, work(device), second.read, second.stop});
  });
}

template <int position>
void missingBarrierBit() {
  Device device;
  Counting counting(device, {kWaves});
  std::vector<Packet> packets{counting.start, work(device), counting.read, counting.stop};
  packets[position] = withoutBarrierBit(packets[position]);
  device.run(packets);
}

void readBeforeStart() {
  Device device;
  device.run({Counting(device, {kWaves}).read});
}

void secondStart() {
  Device device;
  device.run({Counting(device, {kWaves}).start});
  await(submit(device.newQueue(), {Counting(device, {kWaves}).start}));
}

}  // namespace

int main(int argc, char** argv) {
  return runCase(argc, argv,
                 {{"all-events", allEvents},
                  {"idle-cycles", idleCycles},
                  {"second-round", secondRound},
                  {"without-read", withoutRead},
                  {"shared-by-queues", sharedByQueues},
                  {"enable-command", enableCommand},
                  {"nine-sq-events", [] { count(std::vector<Event>(9, kWaves)); }},
                  {"three-grbm-events", [] { count({grbm(0), grbm(2), grbm(0)}); }},
                  {"unknown-sq-event", [] { count({sq(5)}); }},
                  {"unknown-grbm-event", [] { count({grbm(3)}); }},
                  {"unknown-block", [] { count({{HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_TA, 0, 15}}); }},
                  {"commands-not-executable", commandsNotExecutable},
                  {"commands-changed", commandsChanged},
                  {"commands-freed", commandsFreed},
                  {"output-not-mapped", outputNotMapped},
                  {"output-cached", outputCached},
                  {"output-freed", outputFreed},
                  {"output-reused", outputReused},
                  {"dispatch-without-barrier", missingBarrierBit<1>},
                  {"read-without-barrier", missingBarrierBit<2>},
                  {"stop-without-barrier", missingBarrierBit<3>},
                  {"read-before-start", readBeforeStart},
                  {"second-start", secondStart}});
}
