// A plain HSA program whose batches of 1,000 packets wrap round a ring of 1,024, however they are reserved.
#include <functional>
#include <utility>

#include "../../vgpu/driver/hsa_device.h"

namespace {

constexpr uint64_t kBatch = 1000;
constexpr uint64_t kRounds = 4;

using Reserve = std::function<uint64_t(hsa_queue_t*)>;

// The first packet becomes valid last, as when its writer is late, so all of them are found at once.
void runBatches(const Reserve& reserve) {
  const Device device;
  hsa_queue_t* queue = nullptr;
  OK(hsa_queue_create(device.gpu, 1024, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue));
  uint32_t* flags = device.sharedPage();
  auto* arguments = device.allocate<uint32_t*>(device.kernargPool, 16 * kBatch);
  const Packet kernel = device.kernel("set_flag", nullptr);
  for (uint64_t round = 0; round < kRounds; round++) {
    const uint64_t first = reserve(queue);
    CHECK(first == round * kBatch && hsa_queue_load_write_index_scacquire(queue) == first + kBatch);
    const hsa_signal_t done = newSignal();
    for (uint64_t i = kBatch; i-- > 0;) {
      Packet& slot = static_cast<Packet*>(queue->base_address)[(first + i) % queue->size];
      Packet packet = kernel;
      packet.header = HSA_PACKET_TYPE_INVALID;
      packet.kernarg_address = &(arguments[2 * i] = flags + i);
      packet.completion_signal = i == kBatch - 1 ? done : hsa_signal_t{};
      slot = packet;
      __atomic_store_n(&slot.header, kernel.header, __ATOMIC_RELEASE);
    }
    hsa_signal_store_relaxed(queue->doorbell_signal, first + kBatch - 1);
    await(done);
    for (uint64_t i = 0; i < kBatch; i++) CHECK(std::exchange(flags[i], 0) == 1);
  }
  OK(hsa_queue_destroy(queue));
}

uint64_t byAdding(hsa_queue_t* queue) { return hsa_queue_add_write_index_relaxed(queue, kBatch); }

uint64_t oneByOne(hsa_queue_t* queue) {
  const uint64_t first = hsa_queue_add_write_index_screlease(queue, 1);
  for (uint64_t i = 1; i < kBatch; i++) CHECK(hsa_queue_add_write_index_scacq_screl(queue, 1) == first + i);
  return first;
}

uint64_t byStoring(hsa_queue_t* queue) {
  const uint64_t first = hsa_queue_load_write_index_relaxed(queue);
  hsa_queue_store_write_index_screlease(queue, first + kBatch);
  return first;
}

uint64_t bySwapping(hsa_queue_t* queue) {
  const uint64_t first = hsa_queue_load_write_index_relaxed(queue);
  CHECK(hsa_queue_cas_write_index_relaxed(queue, first + 1, 0) == first);
  return hsa_queue_cas_write_index_scacq_screl(queue, first, first + kBatch);
}

}  // namespace

int main(int argc, char** argv) {
  return runCase(argc, argv,
                 {{"add", [] { runBatches(byAdding); }},
                  {"one-by-one", [] { runBatches(oneByOne); }},
                  {"store", [] { runBatches(byStoring); }},
                  {"swap", [] { runBatches(bySwapping); }}});
}
