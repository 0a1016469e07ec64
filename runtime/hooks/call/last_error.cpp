#include "hooks/call/last_error.h"

#include <algorithm>
#include <hipx/generated/api.hpp>

#include "common/messages.h"
#include "hooks/function.h"

namespace hipx::hooks {
namespace {

constexpr int16_t kAbsent = -1;

// Positions, in words, within HIP's block of thread-local storage.
struct alignas(8) Location {
  int16_t transient = kAbsent;  // the result of the latest call
  int16_t twin = kAbsent;       // HIP 6.4 keeps that twice
  int16_t sticky = kAbsent;     // the latest failure, on releases that keep one
};

// Any thread may find it, and all find the same.
std::atomic<bool> isLocated{false};
std::atomic<Location> location{Location{}};

struct ThreadStorage {
  int* words = nullptr;
  size_t count = 0;
};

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

bool hasHipStarted() {
  auto* getInfo = real<api::hsa_system_get_info>();
  uint16_t version = 0;
  return real<api::hipPeekAtLastError>() != nullptr && getInfo != nullptr &&
         getInfo(HSA_SYSTEM_INFO_VERSION_MAJOR, &version) == HSA_STATUS_SUCCESS;
}

// This is the first moment at which HIP can be asked.
void checkMinorVersion(int version) {
  constexpr int kPerMinor = 100'000;
  attach::noteHipMinor(version / kPerMinor % 100);
}

// Makes two harmless calls fail in different ways, and sees which words follow.
Location probe(const ThreadStorage& storage, int& runtimeVersion) {
  const std::vector<int> original(storage.words, storage.words + storage.count);
  const int firstError = real<api::hipSetDevice>()(-1);
  const std::vector<int> afterFirst(storage.words, storage.words + storage.count);
  const int secondError = real<api::hipRuntimeGetVersion>()(nullptr);
  const std::vector<int> afterSecond(storage.words, storage.words + storage.count);
  (void)real<api::hipRuntimeGetVersion>()(&runtimeVersion);

  Location found;
  for (size_t i = 0; i < std::min<size_t>(storage.count, INT16_MAX); i++) {
    if (afterFirst[i] != firstError || afterSecond[i] != secondError) continue;
    int16_t& transient = found.transient == kAbsent ? found.transient : found.twin;
    (storage.words[i] == hipSuccess ? transient : found.sticky) = static_cast<int16_t>(i);
    storage.words[i] = original[i];
  }
  // Without a GPU every call fails alike, and so does hipGetLastError.
  if (firstError == secondError) return {};
  if (found.transient == kAbsent && found.sticky == kAbsent) {
    warn("HIP's last error was not found: hipGetLastError will not return injected errors");
  }
  return found;
}

void locate(ThreadState& thread) {
  const HiddenCalls hidden;
  (void)real<api::hipPeekAtLastError>()();  // constructs this thread's variables, which resets them
  const ThreadStorage storage = hipThreadStorage();
  if (!isLocated.load()) {
    int version = 0;
    location.store(probe(storage, version));
    if (!isLocated.exchange(true) && version != 0) checkMinorVersion(version);
  }
  const auto wordAt = [&](int32_t position) {
    return position != kAbsent && storage.words != nullptr ? storage.words + position : &thread.unknownError;
  };
  const Location found = location.load();
  thread.stickyError = wordAt(found.sticky);
  thread.preserved[1] = wordAt(found.transient);
  thread.preserved[2] = found.sticky != kAbsent ? thread.stickyError : wordAt(found.twin);
  thread.knowsLastError = true;
}

}  // namespace

bool locateLastError(ThreadState& thread) {
  if (thread.knowsLastError) return true;
  if (!hasHipStarted()) return false;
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
