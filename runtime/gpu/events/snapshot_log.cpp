#include "gpu/events/snapshot_log.h"

#include <hipx/abi/instrument.h>

#include <algorithm>
#include <hipx/generated/api.hpp>
#include <map>

#include "common/messages.h"
#include "common/page.h"
#include "gpu/calls/device_memory.h"
#include "gpu/devices/lifecycle.h"
#include "gpu/devices/memory_pools.h"
#include "hooks/function.h"

namespace hipx::gpu {
namespace {

// These layouts are those of sdk/probe/touched.hpp.
constexpr uint64_t kLogPageBytes = 1024;
constexpr uint32_t kPagesInChunk = 2048;
constexpr size_t kBucketsBytes = sizeof(uint64_t) << 18;
constexpr uint32_t kMostChunks = 1 << 16;
enum Mask : uint8_t { kRead, kWritten };

struct Page {
  uint64_t number;
  uint64_t next;
  uint64_t masks[2][16];
  char before[kLogPageBytes];
};

struct Supply {
  std::atomic<uint32_t> firstTicket;
  std::atomic<uint32_t> chunkCount;
  std::atomic<uint32_t> wantedChunks;
  std::atomic<uint32_t> isExhausted;
  char* chunks[kMostChunks];
};

// It follows the buckets, and the first chunk follows it.
struct Header {
  Supply* supply;
  uint64_t tickets;  // only the low half counts
};

constexpr size_t kChunkBytes = kPagesInChunk * sizeof(Page);
// A large kernel's further chunks go back to the program when it has ended.
constexpr uint32_t kChunksKept = 8;
constexpr uint32_t kMostChunksAtOnce = 32;
constexpr size_t kPagesWithHeader = 6;
// A copy has a fixed cost that is worth about this many bytes, so smaller gaps are copied too.
constexpr uint64_t kBytesPerCopy = 32 << 10;
constexpr uint64_t kMostBytesAtOnce = 2 << 20;

// The snapshots of a graph's kernels are all held until it has ended.
constexpr uint64_t kMostHeldBytes = uint64_t{4} << 30;
std::atomic<uint64_t> heldBytes{0};

using Runs = std::vector<hipx_run>;

uint64_t bytesIn(const Runs& runs) {
  uint64_t sum = 0;
  for (const hipx_run& run : runs) sum += run.end - run.start;
  return sum;
}

// Calls `visit` for each run of a page's mask, in pieces.
template <class Visit>
void forEachRun(const Page& page, Mask mask, Visit visit) {
  for (uint32_t word = 0; word < 16; word++) {
    for (uint64_t bits = page.masks[mask][word]; bits != 0;) {
      const uint64_t beyond = bits + (bits & -bits);
      const uint32_t end = beyond == 0 ? 64 : __builtin_ctzll(beyond);
      visit(64 * word + __builtin_ctzll(bits), 64 * word + end);
      bits &= beyond;
    }
  }
}

Runs runsOf(const std::vector<Page*>& pages, Mask mask) {
  Runs runs;
  for (const Page* page : pages) {
    const uint64_t base = page->number * kLogPageBytes;
    forEachRun(*page, mask, [&](uint32_t start, uint32_t end) {
      if (runs.empty() || runs.back().end != base + start) runs.push_back({base + start, 0});
      runs.back().end = base + end;
    });
  }
  return runs;
}

char* putFirstValues(const std::vector<Page*>& pages, Mask mask, char* out) {
  for (const Page* page : pages) {
    forEachRun(*page, mask, [&](uint32_t start, uint32_t end) {
      out = std::copy(page->before + start, page->before + end, out);
    });
  }
  return out;
}

// Gives the number of bytes that could not be read, which are left 0.
uint64_t putPresentValues(Runs runs, char* out) {
  uint64_t lost = 0;
  std::vector<char> window;
  for (auto run = runs.begin(); run != runs.end();) {
    const uint64_t start = run->start;
    const std::optional<Allocation> home = trackedAllocationAt(start);
    // Where other memory ends is not known, but not within a page.
    const uint64_t limit = home ? std::min(home->address + home->size, start + kMostBytesAtOnce)
                                : (start | (kPageBytes - 1)) + 1;
    uint64_t end = start;
    for (auto each = run; each != runs.end() && each->start < std::min(limit, end + kBytesPerCopy); ++each)
      end = std::min(each->end, limit);
    window.assign(end - start, 0);
    const bool isRead = readDeviceMemory(window.data(), start, end - start, Caches::Flushed);
    while (run != runs.end() && run->start < end) {
      const uint64_t size = std::min(run->end, end) - run->start;
      out = std::copy_n(&window[run->start - start], size, out);
      lost += isRead ? 0 : size;
      if ((run->start += size) == run->end) ++run;
    }
  }
  return lost;
}

void forgetReads(Page& page, uint64_t start, uint64_t end) {
  const uint64_t base = page.number * kLogPageBytes;
  for (uint64_t at = std::max(start, base); at < std::min(end, base + kLogPageBytes); at++)
    page.masks[kRead][(at - base) / 64] &= ~(uint64_t{1} << at % 64);
}

}  // namespace

class TouchLog {
 public:
  explicit TouchLog(const Device& gpu)
      : gpu_(gpu),
        buckets_(static_cast<char*>(allocateOnDevice(gpu, kBucketsBytes + sizeof(Header) + kChunkBytes))),
        supply_(static_cast<Supply*>(allocateOnHost(sizeof(Supply), HostMemory::Coherent))) {
    if (!exists()) return;
    supply_->chunks[0] = buckets_ + kBucketsBytes + sizeof(Header);
    supply_->chunkCount = 1;
    supply_->wantedChunks = supply_->isExhausted = 0;
  }

  bool exists() const { return buckets_ != nullptr && supply_ != nullptr; }

  // What the next packet of that queue carries. With the number 1, the log must first be cleared.
  uint64_t nextTag(uint64_t queueId) {
    if (std::exchange(queueId_, queueId) != queueId || ++launch_ == 0) launch_ = 1;
    return uint64_t{launch_} << 48 | reinterpret_cast<uint64_t>(buckets_);
  }

  bool clear() {
    const Header header{supply_, 0};
    supply_->firstTicket = 0;
    return hooks::real<api::hsa_amd_memory_fill>()(buckets_, 0, kBucketsBytes / 4) == HSA_STATUS_SUCCESS &&
           writeDeviceMemory(headerAddress(), &header, sizeof header);
  }

  void supply() {
    uint32_t count = supply_->chunkCount;
    const uint32_t wanted = supply_->wantedChunks;
    if (wanted <= count) return;
    const uint32_t ample =
        std::min(std::max(wanted, count + std::min(count, kMostChunksAtOnce)), kMostChunks);
    while (count < ample &&
           (supply_->chunks[count] = static_cast<char*>(allocateOnDevice(gpu_, kChunkBytes))))
      supply_->chunkCount = ++count;
    if (count < wanted) supply_->isExhausted = 1;
  }

  // Leaves the log empty. Null with the reason in hipx_error if the pages cannot be had.
  std::shared_ptr<Page> takePages(size_t& count) {
    // The first copy brings the header, and all the pages of a small kernel.
    struct {
      Header header;
      Page pages[kPagesWithHeader];
    } start;
    if (!readDeviceMemory(&start, headerAddress(), sizeof start, Caches::Flushed)) return nullptr;
    const auto tickets = static_cast<uint32_t>(start.header.tickets);
    count = tickets - supply_->firstTicket.exchange(tickets);
    std::shared_ptr<Page> pages;
    if (count > size_t{supply_->chunkCount} * kPagesInChunk) {
      fail("the GPU had no memory left in which to note what the kernel touched");
    } else if (pages.reset(static_cast<Page*>(std::malloc((count + 1) * sizeof(Page))), std::free); !pages) {
      fail("the host has no memory for the %zu KiB that the kernel touched", count);
    } else if (count <= std::size(start.pages)) {
      std::copy_n(start.pages, count, pages.get());
    } else if (!readChunks(pages.get(), count)) {
      pages = nullptr;
    }
    supply_->wantedChunks = supply_->isExhausted = 0;
    while (supply_->chunkCount > kChunksKept) freeMemory(supply_->chunks[--supply_->chunkCount]);
    return pages;
  }

 private:
  uint64_t headerAddress() const { return reinterpret_cast<uint64_t>(buckets_ + kBucketsBytes); }

  bool readChunks(Page* pages, size_t count) const {
    for (size_t done = 0; done < count; done += kPagesInChunk) {
      const auto chunk = reinterpret_cast<uint64_t>(supply_->chunks[done / kPagesInChunk]);
      const size_t size = std::min<size_t>(count - done, kPagesInChunk) * sizeof(Page);
      if (!readDeviceMemory(pages + done, chunk, size, Caches::Flushed)) return false;
    }
    return true;
  }

  const Device& gpu_;
  char* const buckets_;  // like all else of HSA's, these go when it shuts down
  Supply* const supply_;
  uint64_t queueId_ = 0;
  uint16_t launch_ = 0;
};

namespace {

// A later queue takes over the log of one that was destroyed.
UntilShutdown<std::map<std::pair<const Queue*, const Device*>, std::shared_ptr<TouchLog>>> allLogs;

std::shared_ptr<TouchLog> logOf(const Queue& queue) {
  const auto key = std::make_pair(&queue, queue.device);
  if (const auto logs = allLogs.lock(); logs->count(key) != 0) return logs->at(key);
  auto log = std::make_shared<TouchLog>(*queue.device);
  return log->exists() ? (*allLogs.lock())[key] = log : nullptr;
}

}  // namespace

LoggedDispatch::LoggedDispatch(Submission& submission, uint32_t kernargSize) {
  hsa_kernel_dispatch_packet_t& packet = submission.packet.dispatch;
  if (!submission.isInstrumented || submission.packet.isExtendedDispatch()) {
    failure_ = "the kernel ran without the probes that note what it touches";
  } else if (!(log_ = logOf(submission.queue))) {
    failure_ = "the GPU has no memory left in which to note what a kernel touches";
  } else {
    packet.reserved2 = log_->nextTag(submission.queue.id);
    clearsLog_ = packet.reserved2 >> 48 == 1;
    // Compilers widen loads, so a kernel may read somewhat past its arguments.
    argumentsStart_ = reinterpret_cast<uint64_t>(packet.kernarg_address);
    const uint64_t end = argumentsStart_ + kernargSize;
    argumentsEnd_ = std::min<uint64_t>(end + 64, ((end - 1) | (kPageBytes - 1)) + 1);
  }
}

void LoggedDispatch::begin() {
  if (clearsLog_ && !log_->clear()) failure_ = "the log of what a kernel touches could not be cleared";
}

Snapshot::Touched LoggedDispatch::collect() {
  if (!failure_.empty()) return {};
  size_t count = 0;
  const std::shared_ptr<Page> all = log_->takePages(count);
  if (!all) return failure_ = hipx_error(), Snapshot::Touched();
  std::vector<Page*> pages(count);
  for (size_t i = 0; i < count; i++) forgetReads(*(pages[i] = all.get() + i), argumentsStart_, argumentsEnd_);
  std::sort(pages.begin(), pages.end(), [](const Page* a, const Page* b) { return a->number < b->number; });

  const Runs read = runsOf(pages, kRead);
  const Runs written = runsOf(pages, kWritten);
  const hipx_touched counts{read.size(), written.size(), bytesIn(read), bytesIn(written), 0};
  const size_t size = sizeof counts + (read.size() + written.size()) * sizeof(hipx_run) + counts.read_bytes +
                      2 * counts.written_bytes;
  if (heldBytes > kMostHeldBytes)
    return failure_ = "the snapshots of a graph, or of unfinished kernels, passed 4 GiB", Snapshot::Touched();
  heldBytes += size;
  const std::shared_ptr<hipx_touched> touched(static_cast<hipx_touched*>(std::malloc(size)),
                                              [size](void* memory) {
                                                std::free(memory);
                                                heldBytes -= size;
                                              });
  if (!touched)
    return failure_ = "the host has no memory for " + std::to_string(size) + " more bytes",
           Snapshot::Touched();
  *touched = counts;
  hipx_run* runs = std::copy(read.begin(), read.end(), reinterpret_cast<hipx_run*>(touched.get() + 1));
  auto* bytes = reinterpret_cast<char*>(std::copy(written.begin(), written.end(), runs));
  bytes = putFirstValues(pages, kWritten, putFirstValues(pages, kRead, bytes));
  touched->lost_bytes = putPresentValues(written, bytes);
  return {touched, size};
}

void supplyLogs() {
  const auto logs = *allLogs.lock();
  for (const auto& [key, log] : logs) log->supply();
}

}  // namespace hipx::gpu
