#include "hooks/call/last_error.h"

#include <hipx/generated/api.hpp>

#include "hooks/function.h"

namespace hipx::hooks {
namespace {

// Any thread may find it, and all find the same.
std::atomic<bool> isLocated{false};
std::atomic<LastErrorLocation> location{LastErrorLocation{}};

ThreadStorage hipThreadStorage() {
  ThreadStorage storage;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* out) {
        if (!(attach::LoadedObject(*info) == attach::attachmentOf(attach::Library::Hip).object)) return 0;
        for (const Elf64_Phdr* header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum;
             header++) {
          if (header->p_type != PT_TLS || info->dlpi_tls_data == nullptr) continue;
          *static_cast<ThreadStorage*>(out) = {static_cast<int*>(info->dlpi_tls_data),
                                               header->p_memsz / sizeof(int)};
        }
        return 1;
      },
      &storage);
  return storage;
}

// This is the first moment at which HIP can be asked.
void checkMinorVersion(int version) {
  constexpr int kPerMinor = 100'000;
  attach::noteHipMinor(version / kPerMinor % 100);
}

void locate(ThreadState& thread) {
  const HiddenCalls hidden;
  (void)real<api::hipPeekAtLastError>()();  // constructs this thread's variables, which resets them
  const ThreadStorage storage = hipThreadStorage();
  if (!isLocated.load()) {
    int version = 0;
    location.store(findLastError(storage, version));
    if (!isLocated.exchange(true) && version != 0) checkMinorVersion(version);
  }
  const auto wordAt = [&](int32_t position) {
    return position != kAbsent && storage.words != nullptr ? storage.words + position : &thread.unknownError;
  };
  const LastErrorLocation found = location.load();
  thread.stickyError = wordAt(found.sticky);
  thread.preserved[1] = wordAt(found.transient);
  thread.preserved[2] = found.sticky != kAbsent ? thread.stickyError : wordAt(found.twin);
  thread.knowsLastError = true;
}

}  // namespace

bool locateLastError(ThreadState& thread) {
  if (thread.knowsLastError) return true;
  if (!canLookForLastError()) return false;
  locate(thread);
  return true;
}

void clearLastError(ThreadState& thread) { *thread.preserved[1] = *thread.preserved[2] = hipSuccess; }

void forgetLastErrorLocation() {
  isLocated.store(false);
  for (ThreadState* thread = firstThreadState(); thread != nullptr; thread = thread->next) {
    thread->forgetLastError();
  }
}

}  // namespace hipx::hooks

void hipx_result_changed(hipx_call* call, const hipx_site* site) {
  using namespace hipx::hooks;
  if (!functionOf(*site).setsLastError) return;
  ThreadState& thread = currentThread();
  const auto result = resultOf<hipError_t>(*call);
  const bool isFailure = result != hipSuccess && result != hipErrorNotReady;
  // The real call would have started HIP too.
  if (!locateLastError(thread) && isFailure) locate(thread);
  *thread.preserved[1] = *thread.preserved[2] = result;
  const uint32_t before = hipx::release::kHipMajor >= 7 ? call->reserved[kStickyErrorBeforeCall] : 0;
  *thread.stickyError = isFailure ? result : static_cast<int>(before);
}
