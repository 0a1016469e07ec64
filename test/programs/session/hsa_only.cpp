// A plain HSA program, which can first pass its runtime's tables off as another release's.
// usage: hsa_only ROUNDS [shorter|longer|other-major CORE_STUB AMD_STUB]. $OPEN_FIRST names a library to
// open.
#include <dlfcn.h>
#include <sys/mman.h>

#include <string>
#include <vector>

#include "cases.h"
#include "hsa_tables.h"

namespace {

constexpr size_t kPageBytes = 4096;
constexpr size_t kAddedBytes = 64;

struct MovedTable {
  ApiTableVersion** variable;
  char* start;
  std::string original;
  size_t knownBytes;
};

// The variable from which a stub loads its table. The stub goes by its offset, as its symbol may lead to
// hipx.
ApiTableVersion*& tableOfStub(const char* offset) {
  Dl_info runtime;
  CHECK(dladdr(dlsym(RTLD_DEFAULT, "hsa_init"), &runtime) != 0);
  auto* stub = static_cast<char*>(runtime.dli_fbase) + strtoul(offset, nullptr, 16);
  auto* load = static_cast<char*>(memmem(stub, 8, "\x48\x8b\x05", 3));
  CHECK(load != nullptr);
  int32_t distance = 0;
  memcpy(&distance, load + 3, sizeof distance);
  return *reinterpret_cast<ApiTableVersion**>(load + 7 + distance);
}

// The copy ends where a page begins that cannot be touched.
MovedTable moveTable(ApiTableVersion*& table, const std::string& change, size_t shorterSize) {
  const size_t knownBytes = change == "shorter" ? shorterSize : table->minor_id;
  const size_t size = knownBytes + (change == "longer" ? kAddedBytes : 0);
  auto* pages = static_cast<char*>(
      mmap(nullptr, 2 * kPageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  CHECK(mprotect(pages + kPageBytes, kPageBytes, PROT_NONE) == 0);
  memset(pages, 0x5a, kPageBytes);
  char* start = pages + kPageBytes - size;
  table = static_cast<ApiTableVersion*>(memcpy(start, table, knownBytes));
  table->minor_id = size;
  if (change == "other-major") table->major_id += 10;
  return {&table, start, std::string(start, size), change == "other-major" ? 0 : knownBytes};
}

hsa_status_t takeGpu(hsa_agent_t agent, void* gpu) {
  hsa_device_type_t type{};
  hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
  if (type == HSA_DEVICE_TYPE_GPU) *static_cast<hsa_agent_t*>(gpu) = agent;
  return HSA_STATUS_SUCCESS;
}

void sendOnePacket() {
  hsa_agent_t gpu{};
  hsa_queue_t* queue = nullptr;
  hsa_signal_t done{};
  CHECK(hsa_iterate_agents(takeGpu, &gpu) == HSA_STATUS_SUCCESS);
  CHECK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue) ==
        HSA_STATUS_SUCCESS);
  CHECK(hsa_signal_create(1, 0, nullptr, &done) == HSA_STATUS_SUCCESS);
  hsa_barrier_and_packet_t packet{};
  packet.header = HSA_PACKET_TYPE_BARRIER_AND;
  packet.completion_signal = done;
  *static_cast<hsa_barrier_and_packet_t*>(queue->base_address) = packet;
  hsa_signal_store_screlease(queue->doorbell_signal, hsa_queue_add_write_index_screlease(queue, 1));
  while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED) !=
         0) {
  }
  CHECK(hsa_signal_destroy(done) == HSA_STATUS_SUCCESS && hsa_queue_destroy(queue) == HSA_STATUS_SUCCESS);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<MovedTable> tables;
  if (argc > 4) {
    tables.push_back(moveTable(tableOfStub(argv[3]), argv[2], sizeof(CoreApiTable) - sizeof(void*)));
    tables.push_back(
        moveTable(tableOfStub(argv[4]), argv[2], offsetof(AmdExtTable, hsa_amd_queue_intercept_create_fn)));
  }
  if (getenv("OPEN_FIRST") != nullptr) CHECK(dlopen(getenv("OPEN_FIRST"), RTLD_NOW) != nullptr);
  for (int round = numberOf(argv[1]); round > 0; round--) {
    CHECK(hsa_init() == HSA_STATUS_SUCCESS);
    // Newer releases' hsa_init points the stubs back at their own tables.
    for (const MovedTable& table : tables) *table.variable = reinterpret_cast<ApiTableVersion*>(table.start);
    sendOnePacket();
    for (const auto& [variable, start, original, knownBytes] : tables) {
      CHECK(memcmp(start + knownBytes, original.data() + knownBytes, original.size() - knownBytes) == 0);
    }
    CHECK(hsa_shut_down() == HSA_STATUS_SUCCESS);
  }
  return 0;
}
