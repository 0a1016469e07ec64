// Finds the work that lies in a process's queues as hipx attaches. It only reads, and always by guarded
// copies, since the program may destroy a queue meanwhile.
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>

#include <cinttypes>
#include <cstdio>

#include "common/gaps.h"
#include "common/guarded_memory.h"
#include "common/page.h"
#include "common/polling.h"
#include "common/read_file.h"
#include "common/text.h"
#include "gpu/kernels/kernels.h"
#include "gpu/queues/older_queues.h"

namespace hipx::gpu {
namespace {

// A queue's fields name their own offset, and its doorbell leads back to them.
std::optional<amd_queue_t> queueAt(const amd_queue_t* address) {
  amd_queue_t queue;
  amd_signal_t doorbell;
  const bool isQueue =
      readGuarded(&queue, address, sizeof queue) &&
      queue.read_dispatch_id_field_base_byte_offset == offsetof(amd_queue_t, read_dispatch_id) &&
      (queue.hsa_queue.features & HSA_QUEUE_FEATURE_KERNEL_DISPATCH) != 0 &&
      readGuarded(&doorbell, reinterpret_cast<void*>(queue.hsa_queue.doorbell_signal.handle),
                  sizeof doorbell) &&
      static_cast<const void*>(doorbell.queue_ptr) == address;  // its type differs by release
  return isQueue ? std::optional(queue) : std::nullopt;
}

// Files and the registers of devices are never read.
bool isPlainMemory(std::string_view path) {
  return path.empty() || startsWith(path, "/dev/dri/render") || startsWith(path, "/dev/zero") ||
         startsWith(path, "/memfd:");
}

// Nothing if the GPU has got that far.
std::optional<std::string> describe(const EarlierWork& work) {
  constexpr size_t kMostNamed = 3, kMostLetters = 120;
  const std::optional<amd_queue_t> queue = queueAt(static_cast<const amd_queue_t*>(work.queue));
  if (!queue || queue->read_dispatch_id >= work.end) return std::nullopt;
  const auto* ring = static_cast<const Packet*>(queue->hsa_queue.base_address);
  const uint64_t size = queue->hsa_queue.size, first = queue->read_dispatch_id;
  std::string names;
  size_t count = 0;
  bool isAnyValid = false;  // a GPU may be late in telling how far it has read
  for (uint64_t index = first; index < std::min(work.end, first + size); index++) {
    Packet packet{};
    if (!readGuarded(&packet, ring + index % size, sizeof packet)) break;
    isAnyValid = isAnyValid || packet.type() != HSA_PACKET_TYPE_INVALID;
    if (!packet.isDispatch() || ++count > kMostNamed) continue;
    const Kernel* kernel = kernelAt(packet.dispatch.kernel_object);
    names += (count > 1 ? ", then " : "") +
             (kernel != nullptr ? kernel->name.substr(0, kMostLetters) : "(unknown kernel)");
  }
  if (!isAnyValid) return std::nullopt;
  if (count > kMostNamed) names += ", and " + std::to_string(count - kMostNamed) + " more";
  return count > 0 ? names : "a queue waits for other work";
}

}  // namespace

// HSA cannot be asked for its queues. ROCr gets the fields of each from the driver, as a small mapping.
std::vector<EarlierWork> findEarlierWork() {
  constexpr uintptr_t kLargestMapping = 64 << 10;
  std::vector<EarlierWork> found;
  for (const std::string& line : split(readFile("/proc/self/maps"), '\n')) {
    uintptr_t start = 0, end = 0;
    int pathAt = 0;
    // NOLINTNEXTLINE(cert-err34-c): only a line that matches to its end sets `pathAt`
    sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR " rw%*s %*s %*s %*s %n", &start, &end, &pathAt);
    if (pathAt == 0 || end - start > kLargestMapping || !isPlainMemory(&line[pathAt])) continue;
    for (uintptr_t page = start; page < end; page += kPageBytes) {
      const auto* address = reinterpret_cast<const amd_queue_t*>(page);
      if (const auto queue = queueAt(address)) found.push_back({address, queue->write_dispatch_id});
    }
  }
  return found;
}

void reportIfUnfinished(const std::vector<EarlierWork>& earlier) {
  // A busy program always has some work under way, which belongs to the time before the trace.
  const auto hasEnded = [&] { return std::none_of(earlier.begin(), earlier.end(), describe); };
  if (!areSubmittersTracked() || pollUntil(hasEnded, std::chrono::milliseconds(100))) return;
  for (const EarlierWork& work : earlier) {
    if (const auto what = describe(work))
      reportGap(HIPX_GAP_DEVICE_WORK, "work from before hipx attached had not ended, and gets no record: %s",
                what->c_str());
  }
}

}  // namespace hipx::gpu
