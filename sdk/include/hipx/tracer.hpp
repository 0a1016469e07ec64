// Starts and stops tracing inside a running program, as a framework's profiler does.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "abi/trace.h"
#include "activity.hpp"
#include "call.hpp"

namespace hipx {
inline namespace v1 {

/// A call as the runtime receives it. `argsOf<Api>()` gives its arguments.
class TracedCall : public AnyCall {
 public:
  TracedCall(hipx_call& call, const hipx_site& site, bool hasReturned)
      : AnyCall(call, *site.function),
        time(hipx_trace_time()),
        status(hasReturned && hipx_call_failed(&call, &site) != 0 ? static_cast<int>(call.result[0]) : 0) {}

  const uint64_t time;  ///< of the entry or the exit, on the clock of device work
  const int status;     ///< on exit, the hipError_t or hsa_status_t of a call that failed; else 0
};

struct TracerOptions {
  /// Names, globs and @groups, separated by commas.
  std::string select = "@hip,@marker,@gpu,@memory";
  /// If it is set, each start adds a file to this folder, which `hipx show` reads.
  std::string directory;
  /// These run on the calling thread, by the rules of a hook.
  std::function<void(const TracedCall&)> onEnter;
  std::function<void(const TracedCall&)> onExit;
  /// Runs on a thread of hipx's. A record's `call_id` is the `id` of the call that made it.
  std::function<void(const ActivityBatch&)> onActivity;
};

using TraceCounts = hipx_trace_counts;

/// Several may run at once. One thread at a time may start or stop each.
class Tracer {
 public:
  Tracer() = default;
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() { stop(); }

  /// False if it is running already, or if a pattern matches nothing, which hipx then says on stderr.
  bool start(TracerOptions options = {}, Origin origin = Origin()) {
    if (isRunning()) return false;
    auto* stored = new Stored{std::move(options), origin};
    const TracerOptions& kept = stored->callback;
    const hipx_tracer tracer{sizeof tracer,
                             0,
                             kept.select.c_str(),
                             kept.directory.empty() ? nullptr : kept.directory.c_str(),
                             kept.onEnter ? deliverCall<false> : nullptr,
                             kept.onExit ? deliverCall<true> : nullptr,
                             kept.onActivity ? deliverActivity : nullptr,
                             stored,
                             Stored::destroy,
                             origin};
    handle_ = hipx_start_tracer(&tracer);
    return isRunning();
  }

  /// Returns once all the device work that was submitted so far has been delivered, or at `limit`. Outside a
  /// hook, no callback runs after that.
  TraceCounts stop(std::chrono::nanoseconds limit = std::chrono::seconds(10)) {
    TraceCounts counts{};
    if (isRunning())
      hipx_stop_tracer(std::exchange(handle_, 0), limit.count() > 0 ? limit.count() : 0, &counts);
    return counts;
  }

  bool isRunning() const { return handle_ != 0; }

  /// Nanoseconds on the clock of all traced times.
  static uint64_t now() { return hipx_trace_time(); }

 private:
  using Stored = detail::Closure<TracerOptions>;

  template <bool HasReturned>
  static int deliverCall(hipx_call* call, const hipx_site* site) {
    const auto& stored = *static_cast<const Stored*>(site->user);
    const detail::Preserved preserved(*call->thread);
    const auto& callback = HasReturned ? stored.callback.onExit : stored.callback.onEnter;
    detail::completes(stored.origin, [&] { callback(TracedCall(*call, *site, HasReturned)); });
    return 0;
  }

  static void deliverActivity(const hipx_activity_batch* batch, void* user) {
    const auto& stored = *static_cast<const Stored*>(user);
    detail::completes(stored.origin, [&] { stored.callback.onActivity(ActivityBatch(*batch)); });
  }

  hipx_handle handle_ = 0;
};

}  // namespace v1
}  // namespace hipx
