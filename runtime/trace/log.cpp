#include "trace/log.h"

#include "hooks/thread_state.h"

namespace hipx::trace {
namespace {

// A disk that is full may have room again later.
constexpr uint32_t kDropsBetweenRetries = 4096;

}  // namespace

Log::Log(TraceFile& file, uint32_t id) : file_(file) {
  if (id == kDescriptionLog) return;
  const ChunkHeader inFlightHeader(kInFlightBytes, id, ChunkRole::InFlight);
  const ChunkHeader openHeader(kOpenBytes, id, ChunkRole::Open);
  std::string chunks(kInFlightBytes + kOpenBytes, 0);
  std::memcpy(chunks.data(), &inFlightHeader, sizeof inFlightHeader);
  std::memcpy(&chunks[kInFlightBytes], &openHeader, sizeof openHeader);
  char* mapped = file.appendMapped(chunks);
  if (mapped == nullptr) return;
  inFlight = reinterpret_cast<ChunkHeader*>(mapped);
  open_ = reinterpret_cast<ChunkHeader*>(mapped + kInFlightBytes);
  capacity_ = kOpenBytes - sizeof(ChunkHeader);
}

char* Log::makeRoom(size_t size) {
  if (open_ == nullptr || !seal()) {
    drop();
    return nullptr;
  }
  if (paddedTo8(size) <= capacity_) return open_->records();
  oversized_.resize(paddedTo8(size));
  return oversized_.data();
}

bool Log::seal() {
  if (contents_.used == 0) return true;
  if (dropsUntilRetry_ > 0 && --dropsUntilRetry_ > 0) return false;
  const detail::Preserved preserved(hooks::currentThread());
  if (!file_.append(open_->log, open_->sequence, contents_, open_->records())) {
    dropsUntilRetry_ = kDropsBetweenRetries;
    return false;
  }
  // Emptied before it is renumbered, so that a reader never finds the same records under two numbers.
  open_->publish(contents_ = {});
  __atomic_store_n(&open_->sequence, open_->sequence + 1, __ATOMIC_RELEASE);
  return true;
}

bool Log::commitOversized(Contents contents) {
  const detail::Preserved preserved(hooks::currentThread());
  if (!file_.append(open_->log, open_->sequence, contents, oversized_.data())) return false;
  __atomic_store_n(&open_->sequence, open_->sequence + 1, __ATOMIC_RELEASE);
  return true;
}

}  // namespace hipx::trace
