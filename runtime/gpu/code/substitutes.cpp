#include "gpu/code/substitutes.h"

#include <algorithm>
#include <list>
#include <map>

#include "common/gaps.h"
#include "common/guarded.h"
#include "common/messages.h"
#include "gpu/code/compatibility.h"
#include "gpu/code/kernargs.h"
#include "gpu/devices/lifecycle.h"
#include "gpu/queues/awaited_dispatch.h"
#include "hooks/registry.h"

namespace hipx::gpu {

struct Substitute {
  const KernelDescription expected;  // what the runtime makes its packets for
  const Kernel& actual;
  const uint32_t ldsLimit = ldsLimitOf(actual.agent);
  const bool needsKernargs = needsOwnKernargs(expected, actual);
  mutable std::atomic<bool> hasWarned{false};
};

namespace {

using Shared = std::shared_ptr<const Substitute>;

struct Request {
  AwaitedDispatch dispatch;
  Shared substitute;
};

// All the replacements of one of the program's kernels.
struct Replacements {
  Shared swapped;
  Shared always;
  Shared uninstrumented;
  const Kernel* instrumented = nullptr;
  const Kernel* instrumentedFrom = nullptr;
  std::map<std::pair<std::string, std::string>, Shared> prepared;  // by name and code
  std::list<Request> requests;
  std::vector<const Kernel*> loaded;  // those that are superseded too, as they may still be running
};

UntilShutdown<std::map<const Kernel*, Replacements>> allReplacements;

const char* obstacle(const hsa_kernel_dispatch_packet_t& packet, uint32_t lds, const Substitute& substitute) {
  const uint32_t blockSize =
      uint32_t{packet.workgroup_size_x} * packet.workgroup_size_y * packet.workgroup_size_z;
  const uint32_t largestBlock = substitute.actual.maxBlockSize;
  if (largestBlock != 0 && blockSize > largestBlock)
    return "the block is larger than the new kernel's launch bounds";
  return lds > substitute.ldsLimit ? "with the launch's dynamic LDS, it needs more than the GPU has"
                                   : nullptr;
}

void rewrite(Submission& submission, const Substitute& substitute) {
  constexpr uint32_t kDefaultStackBytes = 1024;  // HIP's
  hsa_kernel_dispatch_packet_t& packet = submission.packet.dispatch;
  const KernelDescription& expected = substitute.expected;
  const Kernel& actual = substitute.actual;
  // In a swapped code object the packet already names the new kernel. The program may then have asked HSA for
  // its sizes, so those in the packet are never made smaller.
  const bool isSwapped = packet.kernel_object == actual.object;
  const uint32_t dynamicLds = std::max(packet.group_segment_size, expected.ldsSize) - expected.ldsSize;
  const uint32_t lds = std::max(dynamicLds + actual.ldsSize, isSwapped ? packet.group_segment_size : 0);

  const char* problem = obstacle(packet, lds, substitute);
  if (problem == nullptr && substitute.needsKernargs && !rebuildKernargs(submission, expected, actual)) {
    problem = "its arguments cannot be copied";
  }
  if (problem != nullptr && !substitute.hasWarned.exchange(true)) {
    warn("%s %s: %s",
         isSwapped ? "a swapped code object may run wrongly in"
                   : "the original runs in place of the replacement for",
         expected.name.c_str(), problem);
  }
  if (problem != nullptr && !isSwapped) return;
  const uint32_t stack = actual.usesDynamicStack && !expected.usesDynamicStack ? kDefaultStackBytes : 0;
  packet.kernel_object = actual.object;
  packet.group_segment_size = std::min(lds, substitute.ldsLimit);
  packet.private_segment_size = std::max(packet.private_segment_size, actual.scratchSize + stack);
}

struct Choice {
  Shared substitute;
  const Kernel* instrumented = nullptr;
  const Kernel* instrumentedFrom = nullptr;
};

// Of several requests for one launch, the last hook's wins.
Choice choose(Replacements& replacements, SeenDispatch dispatch) {
  Choice chosen{replacements.always ? replacements.always : replacements.swapped, replacements.instrumented,
                replacements.instrumentedFrom};
  replacements.requests.remove_if([&](Request& request) {
    const bool isIt = dispatch.claims(request.dispatch);
    if (isIt) chosen.instrumented = nullptr;
    if (isIt && request.substitute != replacements.uninstrumented) chosen.substitute = request.substitute;
    return isIt;
  });
  return chosen;
}

void instrument(Submission& submission, const Choice& choice) {
  hsa_kernel_dispatch_packet_t& packet = submission.packet.dispatch;
  if (packet.kernel_object != choice.instrumentedFrom->object) {
    countGap(HIPX_GAP_DEVICE_WORK, 1, "a launch ran without its probes, as its kernel had been replaced");
    return;
  }
  packet.kernel_object = choice.instrumented->object;
  submission.isInstrumented = true;
  packet.private_segment_size = std::max(packet.private_segment_size, choice.instrumented->scratchSize);
  // The GPU ignores this word, in which HIP also passes a number to profilers. Probes read it as `callId`.
  if (!submission.packet.isExtendedDispatch()) packet.reserved2 = submission.callId();
}

std::atomic<bool> isInstrumenting{false};

// Only a launch through HIP is shown to the tools that instrument.
void noteIfUnseen(const Submission& submission, const Kernel& kernel) {
  if (isInstrumenting && submission.reservation.submitter && !submission.isHidden() &&
      submission.callId() == 0 && callsSubmitTheirOwnWork() && !isHipsOwn(&kernel)) {
    reportGap(HIPX_GAP_DEVICE_WORK, "%.100s was dispatched through HSA, and so ran without probes",
              kernel.name.c_str());
  }
}

void replaceDispatch(Submission& submission) {
  const Kernel* kernel =
      submission.isDispatch() ? kernelAt(submission.packet.dispatch.kernel_object) : nullptr;
  if (kernel == nullptr) return;
  Choice choice;
  {
    const auto all = allReplacements.lock();
    const auto found = all->find(kernel);
    if (found != all->end()) choice = choose(found->second, SeenDispatch(submission, *kernel));
  }
  const bool hasOther = choice.substitute || choice.instrumented != nullptr;
  if (hasOther && !submission.isHeld && submission.refuses("some kernels cannot be replaced or instrumented"))
    return;
  submission.isReplaced = choice.substitute != nullptr;
  if (choice.substitute) rewrite(submission, *choice.substitute);
  if (choice.instrumented == nullptr) return noteIfUnseen(submission, *kernel);
  instrument(submission, choice);
}

// The tools have gone. A code object that was swapped has to stay so.
void withdrawAll() {
  const auto all = allReplacements.lock();
  for (auto& [kernel, replacements] : *all) {
    replacements.always = nullptr;
    replacements.instrumented = nullptr;
    replacements.requests.clear();
  }
}

Guarded<Replacements>::Locked replacementsOf(const Kernel& kernel) {
  [[maybe_unused]] static const bool isWithdrawn = (hooks::aroundRest(withdrawAll), true);
  setPacketHandler(PacketStage::Replace, replaceDispatch);
  auto all = allReplacements.lock();
  Replacements* own = &(*all)[&kernel];
  return {std::move(all), own};
}

KernelDescription beliefAbout(const Kernel& kernel) {
  const Shared swapped = replacementsOf(kernel)->swapped;
  return swapped ? swapped->expected : static_cast<const KernelDescription&>(kernel);
}

Shared load(const Kernel& original, const ToolKernel& replacement) {
  const Kernel* loaded = loadToolKernel(original.agent, replacement, &original);
  if (loaded == nullptr) return failToReplace(original.name), nullptr;
  Shared substitute(new Substitute{beliefAbout(original), *loaded});
  replacementsOf(original)->loaded.push_back(loaded);
  return substitute;
}

}  // namespace

int failToReplace(std::string_view name) {
  const std::string reason = hipx_error();
  return fail("cannot replace %.600s: %s", std::string(name).c_str(), reason.c_str());
}

std::optional<ToolKernel> chooseSubstitute(const KernelDescription& original, hsa_agent_t agent,
                                           std::string_view code, const char* name) {
  std::optional<ToolKernel> chosen = chooseKernel(agent, code, name, &original);
  if (chosen && canReplace(original, chosen->description, agent)) return chosen;
  failToReplace(original.name);
  return {};
}

bool substituteAlways(const Kernel& original, const ToolKernel& replacement) {
  Shared substitute = load(original, replacement);
  if (!substitute) return false;
  replacementsOf(original)->always = std::move(substitute);
  return true;
}

void noteSwapped(const KernelDescription& expected, const Kernel& loaded) {
  Shared substitute(new Substitute{expected, loaded});
  replacementsOf(loaded)->swapped = std::move(substitute);
}

Shared prepareSubstitute(const Kernel& original, std::string_view code, const char* name) {
  std::pair<std::string, std::string> key(name != nullptr ? name : "", code);
  if (const auto known = replacementsOf(original); known->prepared.count(key) != 0)
    return known->prepared[key];
  const std::optional<ToolKernel> chosen =
      chooseSubstitute(beliefAbout(original), original.agent, code, name);
  Shared substitute = chosen ? load(original, *chosen) : nullptr;
  if (!substitute) return nullptr;
  return replacementsOf(original)->prepared[std::move(key)] = substitute;
}

void noteUninstrumentedDispatches() {
  isInstrumenting = true;
  setPacketHandler(PacketStage::Replace, replaceDispatch);
}

const Kernel& kernelThatRuns(const Kernel& launched) {
  const Shared always = replacementsOf(launched)->always;
  return always ? always->actual : launched;
}

bool installInstrumented(const Kernel& launched, const ToolKernel& copy) {
  const Kernel& source = kernelThatRuns(launched);
  const Kernel* loaded = loadToolKernel(launched.agent, copy, nullptr);
  if (loaded == nullptr) return false;
  const auto replacements = replacementsOf(launched);
  replacements->loaded.push_back(loaded);
  replacements->instrumented = loaded;
  replacements->instrumentedFrom = &source;
  return true;
}

Shared uninstrumented(const Kernel& launched) {
  if (Shared known = replacementsOf(launched)->uninstrumented) return known;
  Shared made(new Substitute{launched, launched});
  const auto replacements = replacementsOf(launched);
  if (!replacements->uninstrumented) replacements->uninstrumented = std::move(made);
  return replacements->uninstrumented;
}

void substituteOnce(AwaitedDispatch dispatch, Shared substitute) {
  const auto replacements = replacementsOf(dispatch.kernel->kernel);
  std::list<Request>& requests = replacements->requests;
  // A request is never claimed if its dispatch goes to a queue that hipx does not see, so old ones are
  // dropped.
  constexpr size_t kMostWaiting = 1024;
  if (requests.size() >= kMostWaiting && areSomeQueuesUnseen()) requests.pop_front();
  requests.push_back({std::move(dispatch), std::move(substitute)});
}

void withdrawSubstitutesOf(uint64_t callId) {
  const auto all = allReplacements.lock();
  for (auto& [kernel, replacements] : *all) {
    replacements.requests.remove_if(
        [&](const Request& request) { return request.dispatch.callId == callId; });
  }
}

void forgetSubstitutesIn(hsa_executable_t executable) {
  std::vector<const Kernel*> unused;
  {
    const auto all = allReplacements.lock();
    for (auto each = all->begin(); each != all->end();) {
      const auto current = each++;
      if (current->first->executable.handle != executable.handle) continue;
      unused.insert(unused.end(), current->second.loaded.begin(), current->second.loaded.end());
      all->erase(current);
    }
  }
  for (const Kernel* kernel : unused) destroyExecutable(kernel->executable);
}

}  // namespace hipx::gpu
