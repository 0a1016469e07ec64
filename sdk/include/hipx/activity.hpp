// Records of finished kernels, copies and fills.
#pragma once

#include <chrono>
#include <cstring>
#include <optional>

#include "abi/activity.h"
#include "detail/guarded.hpp"

namespace hipx {
inline namespace v1 {

/// abi/activity.h lists the fields. It is valid until the hook returns.
struct Activity : hipx_activity {
  /// A kernel's value of a counter, if that was selected at its launch.
  std::optional<double> counter(const char* counterName) const {
    for (uint32_t i = 0; i < counter_count; i++) {
      if (std::strcmp(counters[i].name, counterName) == 0) return counters[i].value;
    }
    return std::nullopt;
  }
};

class ActivityBatch {
 public:
  class Iterator {
   public:
    Iterator(const char* record, size_t stride) : record_(record), stride_(stride) {}
    const Activity& operator*() const { return *reinterpret_cast<const Activity*>(record_); }
    Iterator& operator++() {
      record_ += stride_;
      return *this;
    }
    bool operator!=(const Iterator& other) const { return record_ != other.record_; }

   private:
    const char* record_;
    size_t stride_;
  };

  explicit ActivityBatch(const hipx_activity_batch& batch) : batch_(batch) {}

  size_t size() const { return batch_.count; }
  Iterator begin() const { return at(0); }
  Iterator end() const { return at(size()); }

 private:
  Iterator at(size_t index) const {
    return {reinterpret_cast<const char*>(batch_.records) + index * batch_.stride, batch_.stride};
  }

  const hipx_activity_batch& batch_;
};

/// Calls `callback(const Activity&)` for each piece of device work, soon after it ends, on a thread of
/// hipx's.
template <class Callback>
Handle onActivity(Callback callback, Origin origin = Origin()) {
  auto deliver = [callback = std::move(callback), origin](hipx_activity_batch& batch) mutable {
    for (const Activity& record : ActivityBatch(batch)) detail::completes(origin, [&] { callback(record); });
  };
  return detail::listen<hipx_activity_batch>(hipx_on_activity, std::move(deliver), nullptr, origin);
}

/// The `stream_id` of the work that this thread would now submit to a hipStream_t.
inline uint64_t streamIdOf(void* stream) { return hipx_stream_id(stream); }

/// Waits until hooks have had all the work that was submitted so far. Gives how many records are missing at
/// `limit`.
inline uint64_t flushActivity(std::chrono::nanoseconds limit = std::chrono::seconds(10)) {
  return hipx_flush_activity(limit.count() > 0 ? limit.count() : 0);
}

}  // namespace v1
}  // namespace hipx
