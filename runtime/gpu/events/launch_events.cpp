// hipx_on_launch: finds the kernels of a call, and gives a listener those that it has selected.
#include "common/guarded.h"
#include "common/messages.h"
#include "gpu/calls/graphs.h"
#include "gpu/calls/streams.h"
#include "gpu/events/pending_launch.h"
#include "hooks/call/call_storage.h"
#include "hooks/handles.h"
#include "hooks/process_end.h"

namespace hipx::gpu {
namespace {

// What to say at exit of each filter that has selected no kernel. The child of a fork leaves that to its
// parent.
Guarded<std::map<const void*, std::string>> idleFilters{InChild::Fresh};

void warnOfIdleFilters() {
  const auto idle = idleFilters.lock();
  for (const auto& [listener, message] : *idle) warn("%s", message.c_str());
}

enum class Verdict : uint8_t { None, Rejected, Selected };
Guarded<std::map<const void*, std::map<uint32_t, Verdict>>> verdicts;  // by listener, then by the kernel's id

// The first listener to see a launch counts it, and the others find its number in the call.
class LaunchNumbers {
 public:
  LaunchNumbers(const Operands& operands, size_t count) {
    static char key;
    auto& shared = *static_cast<Shared*>(hipx_call_state(operands.call(), &key, sizeof(Shared)));
    if (shared.count != count)
      shared = {count, static_cast<Number*>(hooks::allocateForCall(operands.call(), count * sizeof(Number)))};
    numbers_ = shared.numbers;
  }

  uint64_t of(size_t position, const LaunchedKernel& kernel, bool isCaptured) {
    Number& number = numbers_[position];
    if (number.kernel != &kernel) number = {&kernel, kernel.launches.fetch_add(isCaptured ? 0 : 1)};
    return number.index;
  }

 private:
  struct Number {
    const LaunchedKernel* kernel;
    uint64_t index;
  };
  struct Shared {
    size_t count;
    Number* numbers;
  };
  Number* numbers_;
};

void warnOnce(std::atomic<bool>& hasWarned, const char* message) {
  if (!hasWarned.exchange(true)) warn("%s", message);
}

class LaunchListener : public OperationListener {
 public:
  explicit LaunchListener(const hipx_listener& listener) : OperationListener(listener) {
    if (listener.options == nullptr || *listener.options == 0) return;
    const hipx_origin& origin = listener.origin;
    const std::string place =
        origin.file != nullptr ? origin.file + (':' + std::to_string(origin.line)) + ": " : "";
    [[maybe_unused]] static const bool warnsAtExit = (hooks::atVeryEnd(warnOfIdleFilters), true);
    (*idleFilters.lock())[this] =
        place + "onLaunch(" + listener.options + ") matched no kernel that was launched";
  }

  ~LaunchListener() override {
    idleFilters.lock()->erase(this);
    verdicts.lock()->erase(this);
  }

 private:
  bool enter(const Operands& operands) override {
    if (operands.has(Role::Graph)) return enterGraph(operands), false;
    const size_t count = operands.count();
    LaunchNumbers numbers(operands, count);
    for (size_t position = 0; position < count; position++) {
      const Operands one = operands.at(position);
      const Launch launch = describeLaunch(one);
      const int device = deviceOf(launch.stream);
      const LaunchedKernel* kernel = kernelOf(launch, device);
      if (kernel == nullptr) {
        missedKernel(operands) = true;
        continue;
      }
      const bool isCaptured = isCapturing(launch.stream);
      const uint64_t index = numbers.of(position, *kernel, isCaptured);
      if (!selects(*kernel)) continue;
      auto pending = std::make_unique<PendingLaunch>(
          one, makeHeader(sizeof(hipx_launch_event), one, launch.stream, device, isCaptured), *kernel, launch,
          argumentsOf(kernel->signature, one));
      pending->event.index = index;
      if (begin(one, std::move(pending))) return true;
    }
    return false;
  }

  void enterGraph(const Operands& operands) {
    const auto kernels = kernelsOfGraph(operands.pointer<void*>(Role::Graph));
    if (kernels == nullptr) missedKernel(operands) = true;
    if (kernels == nullptr) return;
    Stream stream = streamOf(operands);
    const bool isCaptured = isCapturing(stream);
    hipx_operation header =
        makeHeader(sizeof(hipx_launch_event), operands, stream, deviceOf(stream), isCaptured);
    header.flags |= HIPX_IS_IN_GRAPH;
    LaunchNumbers numbers(operands, kernels->size());
    size_t position = 0;
    for (const GraphKernel& each : *kernels) {
      const uint64_t index = numbers.of(position++, *each.kernel, isCaptured);
      if (!selects(*each.kernel)) continue;
      auto pending =
          std::make_unique<PendingLaunch>(operands, header, *each.kernel, each.launch, each.arguments);
      pending->event.index = index;
      pending->earlierTwins = each.earlierTwins;
      begin(operands, std::move(pending));
    }
  }

  // A launch that hipx cannot make out is mostly one that HIP refuses too, and then there is nothing to say.
  void exit(const Operands& operands) override {
    OperationListener::exit(operands);
    if (!missedKernel(operands) || hooks::resultOf<int32_t>(*operands.call()) != 0) return;
    static std::atomic<bool> hasWarnedOfGraph{false};
    static std::atomic<bool> hasWarnedOfKernel{false};
    if (operands.has(Role::Graph)) {
      warnOnce(hasWarnedOfGraph,
               "onLaunch misses the kernels of graphs that were instantiated before its first use");
    } else {
      warnOnce(hasWarnedOfKernel, "onLaunch missed a launch, as hipx could not find its kernel");
    }
  }

  static bool& missedKernel(const Operands& operands) {
    static char key;
    return *static_cast<bool*>(hipx_call_state(operands.call(), &key, sizeof(bool)));
  }

  // Threads that meet a new kernel together may each ask, as none can wait for another's hook.
  bool selects(const LaunchedKernel& kernel) {
    const uint32_t id = kernel.kernel.id;
    if (const Verdict known = (*verdicts.lock())[this][id]; known != Verdict::None)
      return known == Verdict::Selected;
    hipx_launch_event event{};
    event.operation.size = sizeof event;
    event.kernel = &kernel.signature;
    deliver(event.operation, HIPX_PHASE_SELECT);
    const bool isSelected = (event.operation.requests & HIPX_REQUEST_KERNEL) != 0;
    if (isSelected) idleFilters.lock()->erase(this);
    (*verdicts.lock())[this][id] = isSelected ? Verdict::Selected : Verdict::Rejected;
    return isSelected;
  }
};

}  // namespace
}  // namespace hipx::gpu

hipx_handle hipx_on_launch(const hipx_listener* listener) {
  if (!hipx::hooks::isWhole(listener)) return 0;
  using namespace hipx::gpu;
  trackModules();
  trackGraphs();
  Snapshot::prepare();
  return OperationListener::subscribe(Meaning::Launch, std::make_unique<LaunchListener>(*listener));
}
