// hipx_on_launch: finds the kernels of a call, and gives a listener those that it has selected.
#include <hipx/abi/instrument.h>

#include <map>

#include "common/guarded.h"
#include "gpu/calls/graphs.h"
#include "gpu/events/pending_launch.h"
#include "gpu/kernels/kernel_filter.h"
#include "hooks/call/call_storage.h"
#include "hooks/handles.h"

namespace hipx::gpu {
namespace {

constexpr const char* kGraphIsTooOld =
    "onLaunch misses the kernels of graphs that were instantiated before its first use";
constexpr const char* kKernelNotFound = "onLaunch missed a launch, as hipx could not find its kernel";
constexpr const char* kNoMetadata = "onLaunch cannot show the arguments of a kernel that has no metadata";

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

  uint64_t of(size_t position, const LaunchedKernel& kernel, const hipx_operation& header) {
    const bool isCaptured = (header.flags & HIPX_IS_CAPTURED) != 0;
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

// Held while a kernel is instrumented, so that no other thread launches it before its copy is ready.
struct Turns {
  std::recursive_mutex mutex;
  std::map<std::pair<const void*, uint32_t>, uint32_t> requests;  // by listener and kernel
};
Guarded<Turns> turns{InChild::Fresh};

bool selectsInTurn(const hipx_listener& listener) {
  return listener.options != nullptr && std::string_view(listener.options) == HIPX_SELECT_IN_TURN;
}

std::string titleOf(const hipx_listener& listener) {
  if (listener.options == nullptr || *listener.options == 0 || selectsInTurn(listener)) return "";
  const hipx_origin& origin = listener.origin;
  const std::string place =
      origin.file != nullptr ? origin.file + (':' + std::to_string(origin.line)) + ": " : "";
  return place + "onLaunch(" + listener.options + ")";
}

class LaunchListener : public OperationListener {
 public:
  explicit LaunchListener(const hipx_listener& listener)
      : OperationListener(listener),
        filter_(titleOf(listener), [this, inTurn = selectsInTurn(listener)](hipx_launch_event& event) {
          inTurn ? selectInTurn(event) : deliver(event.operation, HIPX_PHASE_SELECT);
        }) {}

 private:
  void selectInTurn(hipx_launch_event& event) const {
    Turns& all = turns.withoutLock();
    const std::lock_guard lock(all.mutex);
    const auto [known, isNew] = all.requests.try_emplace({this, event.kernel->kernel_id});
    if (isNew) deliver(event.operation, HIPX_PHASE_SELECT);
    event.operation.requests = known->second |= event.operation.requests;
  }

  bool enter(const Operands& operands) override {
    if (operands.has(Role::Graph)) return enterGraph(operands), false;
    const size_t count = operands.count();
    LaunchNumbers numbers(operands, count);
    for (size_t position = 0; position < count; position++) {
      const Operands one = operands.at(position);
      const Launch launch = describeLaunch(one);
      const hipx_operation header = makeHeader(sizeof(hipx_launch_event), one);
      const LaunchedKernel* kernel = kernelOf(launch, header.device);
      if (kernel == nullptr) {
        noteMissed(operands, kKernelNotFound);
        continue;
      }
      const uint64_t index = numbers.of(position, *kernel, header);
      if (!selects(*kernel, operands)) continue;
      auto pending =
          std::make_unique<PendingLaunch>(one, header, *kernel, launch, argumentsOf(kernel->signature, one));
      pending->event.index = index;
      if (begin(one, std::move(pending))) return true;
    }
    return false;
  }

  void enterGraph(const Operands& operands) {
    const auto steps = stepsOfGraph(operands.pointer<void*>(Role::Graph));
    if (steps == nullptr) return noteMissed(operands, kGraphIsTooOld);
    const hipx_operation header = makeHeader(sizeof(hipx_launch_event), operands);
    LaunchNumbers numbers(operands, steps->size());
    for (uint32_t position = 0; position < steps->size(); position++) {
      const GraphStep& step = (*steps)[position];
      if (step.kind == NodeKind::Kernel && step.kernel == nullptr) noteMissed(operands, kKernelNotFound);
      if (step.kernel == nullptr) continue;
      const uint64_t index = numbers.of(position, *step.kernel, header);
      if (!selects(*step.kernel, operands)) continue;
      auto pending =
          std::make_unique<PendingLaunch>(operands, header, *step.kernel, step.launch, step.arguments);
      pending->event.index = index;
      pending->event.graph_position = position;
      pending->identicalBefore = step.identicalBefore;
      begin(operands, std::move(pending));
    }
  }

  bool selects(const LaunchedKernel& launched, const Operands& operands) const {
    if (!filter_.selects(launched.signature)) return false;
    if (!launched.kernel.hasMetadata && launched.kernel.kernargSize != 0) noteMissed(operands, kNoMetadata);
    return true;
  }

  const KernelFilter filter_;
};

}  // namespace
}  // namespace hipx::gpu

hipx_handle hipx_on_launch(const hipx_listener* listener) {
  if (!hipx::hooks::isWhole(listener)) return 0;
  using namespace hipx::gpu;
  trackGraphs();
  Snapshot::prepare();
  if (selectsInTurn(*listener)) prepareToInstrument();
  return OperationListener::subscribe(functionsThat(Meaning::Launch),
                                      std::make_unique<LaunchListener>(*listener));
}
