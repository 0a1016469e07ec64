#include "gpu/events/operation_listener.h"

#include "common/gaps.h"
#include "hooks/handles.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

constexpr uint32_t kNeedsTheEnd = HIPX_REQUEST_AFTER | HIPX_REQUEST_SNAPSHOT;

// Waiting for a stream that is being captured would ruin the capture.
void dropImpossibleRequests(PendingOperation& operation) {
  hipx_operation& header = operation.header();
  if ((header.flags & HIPX_IS_CAPTURED) != 0)
    header.requests &= ~(HIPX_REQUEST_BEFORE | HIPX_REQUEST_REPLACE | kNeedsTheEnd);
  if ((header.flags & HIPX_IS_IN_GRAPH) != 0)
    header.requests &= operation.requestsInGraph() | HIPX_REQUEST_WAIT_LIMIT;
}

// A limit is meant for the program's work, so the time that hipx spends on snapshots is added to it.
int waitForEnd(const hipx_operation& header,
               const std::vector<std::unique_ptr<PendingOperation>>& operations) {
  WaitLimit limit = waitLimitOf(header);
  for (std::chrono::nanoseconds added{};; added += *limit) {
    const int result = waitForStream(static_cast<Stream>(header.stream), limit);
    if (result != kNotReady || !limit || header.wait_limit_ns == 0) return result;
    limit = -added;
    for (const auto& each : operations) *limit += each ? each->delay() : std::chrono::nanoseconds();
    if (limit->count() <= 0) return result;
  }
}

}  // namespace

void PendingOperation::waitForEarlierWork() {
  waitForStream(static_cast<Stream>(header().stream), waitLimitOf(header()));
}

OperationListener::~OperationListener() {
  if (listener_.destroy != nullptr) listener_.destroy(listener_.user);
}

OperationListener& OperationListener::listenerAt(const hipx_site* site) {
  auto& listener = *static_cast<OperationListener*>(site->user);
  if (listener.anySite_.load(std::memory_order_relaxed) == nullptr) listener.anySite_ = site;
  return listener;
}

int OperationListener::onEnter(hipx_call* call, const hipx_site* site) {
  const detail::Preserved preserved(*call->thread);
  return listenerAt(site).enter(Operands(hooks::functionOf(*site), call)) ? 1 : 0;
}

int OperationListener::onExit(hipx_call* call, const hipx_site* site) {
  const detail::Preserved preserved(*call->thread);
  listenerAt(site).exit(Operands(hooks::functionOf(*site), call));
  return 0;
}

hipx_handle OperationListener::subscribe(const std::vector<size_t>& functions,
                                         std::unique_ptr<OperationListener> listener) {
  const detail::Preserved preserved(hooks::currentThread());
  trackOperations();
  hooks::keepLoaded(reinterpret_cast<void*>(listener->listener_.callback));
  const auto destroy = [](void* user) { delete static_cast<OperationListener*>(user); };
  return hooks::addHook(functions,
                        {hooks::guarded<onEnter>, hooks::guarded<onExit>, listener.release(), destroy});
}

void OperationListener::deliver(hipx_operation& header, hipx_phase phase) const {
  header.phase = phase;
  // It may have removed itself at an earlier operation of this call.
  const bool isRemoved = hooks::observe(anySite_.load()->callback) == hooks::doNothing;
  if (!isRemoved) listener_.callback(&header, listener_.user);
}

void OperationListener::deliver(PendingOperation& operation, hipx_phase phase) const {
  struct Reset {
    ~Reset() { likelyRead = {}; }
  } const reset;
  likelyRead = operation.attachedBytes(phase);
  deliver(operation.header(), phase);
}

void OperationListener::deliverAndApply(PendingOperation& operation, hipx_phase phase) {
  deliver(operation, phase);
  dropImpossibleRequests(operation);
  const char* refusal = operation.applyChanges();
  if (refusal == nullptr) return;
  const std::lock_guard lock(mutex_);
  if (!reportedRefusals_.insert(refusal).second) return;
  const std::string change = std::string("a hook's change to ") + operation.header().function;
  hooks::warnAt(listener_.origin, (change + " is refused: " + refusal).c_str());
}

const char*& OperationListener::missedIn(const Operands& operands) const {
  return *static_cast<const char**>(hipx_call_state(operands.call(), &listener_, sizeof(const char*)));
}

bool& OperationListener::hasPending(const Operands& operands) const {
  return *static_cast<bool*>(hipx_call_state(operands.call(), this, sizeof(bool)));
}

bool OperationListener::begin(const Operands& operands, std::unique_ptr<PendingOperation> operation) {
  hipx_operation& header = operation->header();
  const auto has = [&](uint32_t requests) { return (header.requests & requests) != 0; };
  deliverAndApply(*operation, HIPX_PHASE_BEGIN);
  if (has(HIPX_REQUEST_BEFORE) && !has(HIPX_REQUEST_SKIP)) {
    operation->waitForEarlierWork();
    deliverAndApply(*operation, HIPX_PHASE_BEFORE);
  }
  const bool isSkipped = has(HIPX_REQUEST_SKIP);
  if (isSkipped) {
    std::memcpy(operands.call()->result, &header.result, sizeof header.result);
  } else {
    operation->beforeCall();
  }
  if (header.token != 0 || has(kNeedsTheEnd | HIPX_REQUEST_REPLACE)) {
    const std::lock_guard lock(mutex_);
    pendingByCall_[header.call_id].push_back(std::move(operation));
    hasPending(operands) = true;
  }
  return isSkipped;
}

void OperationListener::exit(const Operands& operands) {
  const char* missed = missedIn(operands);
  if (missed != nullptr && succeeded(operands.call())) reportGap(HIPX_GAP_OPERATIONS, "%s", missed);
  if (!hasPending(operands)) return;
  Operations operations;
  {
    const std::lock_guard lock(mutex_);
    operations = std::move(pendingByCall_.extract(hipx_call_id(operands.call())).mapped());
  }
  const auto result = hooks::resultOf<int32_t>(*operands.call());
  const bool wasMade = result == 0 && (operands.call()->flags & HIPX_CALL_SKIPPED) == 0;
  std::map<void*, int> waited;
  for (auto& operation : operations) {
    hipx_operation& header = operation->header();
    header.result = result;
    if (wasMade && (header.requests & kNeedsTheEnd) != 0 && !operation->endsSoon()) {
      const auto [wait, isFirst] = waited.emplace(header.stream, 0);
      if (isFirst) wait->second = waitForEnd(header, operations);
      header.result = wait->second;
    }
    operation->afterCall(wasMade);
    if (header.token != 0 || (header.requests & kNeedsTheEnd) != 0) deliver(*operation, HIPX_PHASE_END);
    operation.reset();
  }
}

WaitLimit waitLimitOf(const hipx_operation& header) {
  if ((header.requests & HIPX_REQUEST_WAIT_LIMIT) == 0) return {};
  return std::chrono::nanoseconds(std::min<uint64_t>(header.wait_limit_ns, INT64_MAX));
}

hipx_operation makeHeader(uint32_t eventSize, const Operands& operands) {
  Stream stream = streamOf(operands);
  hipx_operation header{};
  header.size = eventSize;
  if (isCapturing(stream)) header.flags |= HIPX_IS_CAPTURED;
  if (operands.has(Role::Graph)) header.flags |= HIPX_IS_IN_GRAPH;
  if (operands.traits().isAsync) header.flags |= HIPX_IS_ASYNC;
  if (operands.traits().isCooperative) header.flags |= HIPX_IS_COOPERATIVE;
  header.call_id = hipx_call_id(operands.call());
  header.function = operands.function().hook_name;
  header.stream = stream;
  header.device = deviceOf(stream);
  header.pid = operands.call()->thread->pid;
  header.thread = operands.call()->thread->tid;
  return header;
}

}  // namespace hipx::gpu
