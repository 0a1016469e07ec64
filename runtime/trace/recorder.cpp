#include "trace/recorder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <hipx/gaps.hpp>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "attach/added_libraries.h"
#include "common/boot_time.h"
#include "common/forks.h"
#include "common/gaps.h"
#include "common/messages.h"
#include "hooks/call/call_stack.h"
#include "trace/control/roctx.h"
#include "trace/description.h"
#include "trace/sudden_end.h"

namespace hipx::trace {
namespace {

// A longer name is cut, so that no record outgrows what readers accept.
constexpr size_t kMaxNameBytes = 1 << 20;

constexpr size_t kMostStacks = 100'000;

std::atomic<uint64_t> lastSerial{0};

template <class Value>
std::string bytesOf(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

// All that belongs to one process, locks included. The child of a fork abandons its parent's.
struct Recorder::Output {
  const pid_t pid = getpid();
  std::mutex mutex;
  std::optional<TraceFile> file;
  std::optional<SuddenEndListing> listing;
  TraceFile* ancestorsFile = nullptr;  // whose header is still mapped
  bool isDescribed = false;
  std::bitset<attach::kMaxLibraries> describedLibraries;
  // A new thread takes over the state of one that has ended, and with it the log.
  std::map<const hooks::ThreadState*, Log> logs;
  std::map<std::string, uint32_t, std::less<>> names;
  std::set<uint32_t> kernels;
  std::map<std::vector<uintptr_t>, uint32_t> stacks;
  std::atomic<bool> isInterrupted{false};
};

__thread Recorder::LastUsed Recorder::lastUsed{};

Recorder::Recorder(RecorderSettings settings) : serial_(++lastSerial), settings_(std::move(settings)) {
  inForkedChild(ForkStage::Recorder, [] { lastUsed = {}; });
}

Recorder::~Recorder() { delete ownOutput(); }

Recorder::Output* Recorder::ownOutput() const {
  Output* output = output_.load();
  return output != nullptr && output->pid == getpid() ? output : nullptr;
}

Recorder::Output& Recorder::output() {
  if (Output* seen = output_.load(); seen == nullptr || seen->pid != getpid()) {
    auto* fresh = new Output();
    if (seen != nullptr) fresh->ancestorsFile = seen->isDescribed ? &*seen->file : seen->ancestorsFile;
    if (!output_.compare_exchange_strong(seen, fresh)) delete fresh;
  }
  return *output_.load();
}

// The follower's folder has gone with it.
bool Recorder::hasOutlivedFollower(const TraceFile& file) const {
  return settings_.follower != 0 && file.failure() == ENOENT;
}

void Recorder::open() {
  Output& own = output();
  if (const std::lock_guard lock(own.mutex); own.file) return;
  const std::string process = describeProcess(settings_.selection);  // takes the loader's lock
  const std::string pauses = settings_.followsPauses ? describePauses() : "";
  const std::lock_guard lock(own.mutex);
  if (own.file) return;
  TraceFile& file = own.file.emplace(settings_.directory, settings_.follower);
  own.listing.emplace(file, settings_.hasDeviceWork);
  own.isDescribed = file.define(RecordKind::Description, process) &&
                    file.define(RecordKind::Description, describeRuntimes()) &&
                    file.define(RecordKind::Schema, packedSchema());
  if (own.isDescribed && settings_.isAttached) file.define(RecordKind::Description, R"({"attached":true})");
  if (own.isDescribed && !pauses.empty()) file.define(RecordKind::Description, pauses);
  if (own.isDescribed || hasOutlivedFollower(file)) return;
  // A file that has a header counts its dropped records there.
  if (file.exists())
    return warn("cannot write the trace %s: %s", file.path().c_str(), describeError(file.failure()));
  reportGap(HIPX_GAP_PROCESS, "process %d, of user %u, cannot write the trace %s: %s", getpid(), geteuid(),
            file.path().c_str(), describeError(file.failure()));
  if (own.ancestorsFile != nullptr) own.ancestorsFile->markUnnamedGaps();
}

Log& Recorder::findLog() {
  const hooks::ThreadState& thread = hooks::currentThread();
  const detail::Preserved preserved(thread);
  Output& own = output();
  std::unique_lock lock(own.mutex);
  if (!own.file) {
    lock.unlock();
    open();
    lock.lock();
  }
  const auto id = static_cast<uint32_t>(own.isDescribed ? own.logs.size() + 1 : kDescriptionLog);
  lastUsed = {serial_, &thread, &own.logs.try_emplace(&thread, *own.file, id).first->second};
  lock.unlock();
  if (std::exchange(lastUsed.log->thread, thread.tid) == thread.tid) return *lastUsed.log;
  lastUsed.log->areRangesRecorded.clear();
  nameThread();
  if (settings_.followsPauses && hasSeveralPeriods()) markInterrupted();
  return *lastUsed.log;
}

void Recorder::define(RecordKind kind, std::string_view payload) {
  open();
  Output& own = *output_.load();
  const std::lock_guard lock(own.mutex);
  if (own.isDescribed) own.file->define(kind, payload);
}

void Recorder::nameThread() {
  if (const char* name = threadName())
    define(RecordKind::ThreadName, bytesOf(hooks::currentThread().tid) + name);
}

void Recorder::markInterrupted() {
  if (!output().isInterrupted.exchange(true)) define(RecordKind::Description, R"({"interrupted":true})");
}

void Recorder::notePause(bool isPaused) {
  define(RecordKind::Pause, bytesOf(bootTime()) + bytesOf(static_cast<uint32_t>(isPaused)));
}

uint32_t Recorder::defineKernel(Log& log, const hipx_signature& kernel) {
  const uint32_t name = nameId(kernel.name, kernel.mangled_name);
  Output& own = *output_.load();
  const std::lock_guard lock(own.mutex);
  if (name == 0) return 0;
  if (own.kernels.count(kernel.kernel_id) == 0 &&
      !own.file->define(RecordKind::Kernel, describeSignature(kernel, name)))
    return 0;
  own.kernels.insert(kernel.kernel_id);
  log.kernelNames.resize(std::max<size_t>(log.kernelNames.size(), kernel.kernel_id + 1));
  return log.kernelNames[kernel.kernel_id] = name;
}

uint32_t Recorder::stackId() {
  const std::vector<uintptr_t> addresses = hooks::walkStack();
  Output& own = *output_.load();
  std::unique_lock lock(own.mutex);
  if (const auto known = own.stacks.find(addresses); known != own.stacks.end()) return known->second;
  if (own.stacks.size() >= kMostStacks)
    return countGap(HIPX_GAP_CALLS, 1, "a call has no stack, as its process has had 100,000 different ones"),
           0;
  lock.unlock();  // naming a frame takes the loader's lock
  std::string frames;
  const auto idOf = [&](const char* name) { return *name != 0 ? nameId(name) : 0; };
  for (const uintptr_t address : addresses) {
    const hipx_frame frame = hooks::describeFrame(address);
    struct stat module{};
    stat(frame.module, &module);
    frames +=
        bytesOf(StackFrame{address, frame.offset, module.st_mtime, idOf(frame.module), idOf(frame.function)});
  }
  lock.lock();
  const auto [stack, isNew] = own.stacks.try_emplace(addresses, own.stacks.size() + 1);
  if (isNew && !own.file->define(RecordKind::Stack, bytesOf(uint64_t{stack->second}) + frames))
    stack->second = 0;
  return stack->second;
}

uint32_t Recorder::nameId(std::string_view name, std::string_view symbol) {
  Output& own = *output_.load();
  const std::lock_guard lock(own.mutex);
  const std::string_view key = symbol.empty() ? name : symbol;
  if (const auto known = own.names.find(key); known != own.names.end()) return known->second;

  name = name.substr(0, kMaxNameBytes);
  const uint32_t numbers[] = {static_cast<uint32_t>(own.names.size() + 1),
                              static_cast<uint32_t>(name.size())};
  std::string payload = bytesOf(numbers);
  if (!own.file->define(RecordKind::Name, payload.append(name).append(symbol.substr(0, kMaxNameBytes))))
    return 0;
  return own.names.emplace(key, numbers[0]).first->second;
}

bool Recorder::describeLibrary(Log& log, attach::Library library) {
  const auto bit = static_cast<size_t>(library);
  if (log.describedLibraries[bit]) return true;
  const detail::Preserved preserved(hooks::currentThread());
  Output& own = *output_.load();
  const std::lock_guard lock(own.mutex);
  if (own.isDescribed && !own.describedLibraries[bit]) {
    const attach::AddedLibrary& added = *attach::addedLibrary(library);
    std::string payload = bytesOf(uint64_t{added.first});
    payload.append(added.code()->schema, added.code()->schemaSize);
    own.describedLibraries[bit] = own.file->define(RecordKind::AddedSchema, payload);
  }
  log.describedLibraries = own.describedLibraries;
  return log.describedLibraries[bit];
}

Tally Recorder::finish(uint64_t missing) {
  Output* own = ownOutput();
  if (own == nullptr) return {};
  const std::lock_guard lock(own->mutex);
  if (!own->file) return {};
  TraceFile& file = *own->file;
  if (own->isDescribed) file.define(RecordKind::Description, describeRuntimes());
  std::vector<Gap> missed = gaps();
  missed.erase(std::remove_if(missed.begin(), missed.end(),
                              [&](const Gap& gap) { return !concernsTrace(gap, settings_.hasDeviceWork); }),
               missed.end());
  if (!missed.empty() && !file.define(RecordKind::Description, describeGaps(missed))) file.markUnnamedGaps();
  file.markFinished(missing);

  Tally tally{0, file.dropped()};
  for (const auto& [thread, log] : own->logs) tally.written += log.written();
  if (tally.dropped > 0 && !hasOutlivedFollower(file)) {
    warn("%" PRIu64 " records were written to %s, and %" PRIu64 " dropped: %s", tally.written,
         file.path().c_str(), tally.dropped,
         file.failure() != 0 ? describeError(file.failure()) : "calls were nested too deeply");
  }
  return tally;
}

}  // namespace hipx::trace
