#include "gpu/events/snapshots.h"

#include <algorithm>
#include <cinttypes>

#include "common/messages.h"

namespace hipx::gpu {

int64_t Snapshot::nowNs() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int Snapshot::add(uint64_t address, uint64_t size) {
  const std::optional<Allocation> allocation = allocationAt(address);
  if (size != 0 && (!allocation || size > allocation->address + allocation->size - address)) {
    return fail("cannot take a snapshot of %" PRIu64 " bytes at 0x%" PRIx64
                ": they are not within one allocation",
                size, address);
  }
  ranges_.push_back({address, size, {}});
  return static_cast<int>(ranges_.size()) - 1;
}

void Snapshot::putTouched(Touched touched, const std::string& failure) {
  if (wantsTouched_ && touched.data == nullptr) failure_ = failure;
  if (wantsTouched_) touched_ = std::move(touched);
}

Snapshot::~Snapshot() { withdraw(); }

void Snapshot::take(Moment moment, Caches caches) {
  whileCopying([&] { copy(moment, caches); });
  const std::lock_guard lock(mutex_);
  if (++momentsTaken_ == 2) wasTaken_.notify_all();
}

void Snapshot::copy(Moment moment, Caches caches) {
  for (Range& range : ranges_) {
    if (!failure_.empty()) break;
    range.copies[moment].reset(std::malloc(std::max<uint64_t>(range.size, 1)), std::free);
    if (range.copies[moment] == nullptr) {
      failure_ = "the host has no memory for " + std::to_string(range.size) + " more bytes";
    } else if (!readDeviceMemory(range.copies[moment].get(), range.address, range.size, caches)) {
      failure_ = hipx_error();
    }
  }
}

std::chrono::nanoseconds Snapshot::timeCopying() const {
  const int64_t sum = copyingNs_;
  return std::chrono::nanoseconds(sum < 0 ? sum + nowNs() : sum);
}

void Snapshot::abandon(const char* reason) {
  withdraw();
  giveUp(reason);
}

void Snapshot::giveUp(const char* reason) {
  if (!isSettled()) abandoned_ = reason;
}

const char* Snapshot::error() const {
  if (abandoned_ != nullptr) return abandoned_;
  if (momentsTaken_ != 2) return "the kernel has not ended yet";
  return failure_.empty() ? nullptr : failure_.c_str();
}

const void* Snapshot::data(size_t position, Moment moment) const {
  return error() == nullptr && position < ranges_.size() ? ranges_[position].copies[moment].get() : nullptr;
}

}  // namespace hipx::gpu
