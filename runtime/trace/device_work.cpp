#include "trace/device_work.h"

#include <algorithm>

#include "hooks/function.h"

namespace hipx::trace {
namespace {

constexpr size_t kMaxAnnotationBytes = 1 << 20;

ActivityKind kindOf(const hipx_activity& work) {
  if (work.kind == HIPX_ACTIVITY_KERNEL) return ActivityKind::Kernel;
  return work.kind == HIPX_ACTIVITY_COPY ? ActivityKind::Copy : ActivityKind::Fill;
}

bool hasOwnSum(const hipx_counter_value& counter) { return counter.sum > counter.value; }

ActivityRecord fixedPartOf(const hipx_activity& work) {
  ActivityRecord record{};
  record.head = {{0, RecordKind::Activity, static_cast<uint16_t>(kindOf(work))},
                 work.thread,
                 static_cast<uint16_t>(work.flags),
                 0,
                 work.call_id,
                 work.start,
                 work.end};
  record.fixedSize = sizeof record;
  record.counterCount =
      work.counter_count + std::count_if(work.counters, work.counters + work.counter_count, hasOwnSum);
  record.annotationSize = *work.annotation != 0 ? strnlen(work.annotation, kMaxAnnotationBytes) : 0;
  record.submitted = work.submitted;
  record.stream = work.stream;
  record.device = work.device;
  record.agent = work.agent;
  record.sourceDevice = work.source_device;
  record.sourceAgent = work.source_agent;
  record.destinationDevice = work.destination_device;
  record.destinationAgent = work.destination_agent;
  record.bytes = work.bytes;
  record.queue = work.queue_id;
  record.dispatch = work.dispatch_id;
  record.kernel = work.kernel_id;
  std::copy_n(work.grid, 3, record.grid);
  std::copy_n(work.block, 3, record.block);
  record.lds = work.lds;
  record.staticLds = work.static_lds;
  record.scratch = work.scratch;
  record.vgprs = work.vgprs;
  record.agprs = work.agprs;
  record.sgprs = work.sgprs;
  record.allocatedVgprs = work.allocated_vgprs;
  record.allocatedAgprs = work.allocated_agprs;
  record.allocatedSgprs = work.allocated_sgprs;
  record.direction = work.direction;
  record.streamId = work.stream_id;
  return record;
}

}  // namespace

void recordDeviceWork(Recorder& recorder, const hipx_activity& work, RecordKind kind, bool isCallTraced) {
  Log& log = recorder.log();
  ActivityRecord record = fixedPartOf(work);
  record.head.header.kind = kind;
  const auto* arguments = static_cast<const char*>(work.arguments);
  const size_t argumentsSize = arguments != nullptr ? work.signature->arguments_size : 0;
  if (arguments != nullptr) record.head.flags |= kHasArguments;
  const auto* libraryFunction = static_cast<const hooks::Function*>(work.library_function);
  if (libraryFunction != nullptr && recorder.describeLibrary(log, libraryFunction->addedLibrary)) {
    record.libraryCallId = work.library_call_id;
    record.libraryFunction = libraryFunction->index;
    record.libraryArgumentsSize = libraryFunction->args_size;
  }
  const size_t size = sizeof record + record.counterCount * sizeof(CounterValue) + record.annotationSize +
                      record.libraryArgumentsSize + argumentsSize;
  char* room = log.reserve(size);
  if (room == nullptr) return;
  record.head.header.size = static_cast<uint32_t>(size);
  if (isCallTraced && work.call_id != 0) record.head.flags |= kCallIsTraced;
  record.name = work.signature != nullptr ? recorder.describeKernel(log, *work.signature)
                                          : recorder.nameId(work.name, work.mangled_name);
  if (record.name == 0) return log.drop();
  if (kind == RecordKind::Submission && work.signature != nullptr) {
    log.lastLaunch.callId = work.call_id;
    log.lastLaunch.kernel = work.kernel_id;
    log.lastLaunch.arguments.assign(arguments, arguments + argumentsSize);
  }

  std::memcpy(room, &record, sizeof record);
  char* next = room + sizeof record;
  for (uint32_t i = 0; i < work.counter_count; i++) {
    const hipx_counter_value& counter = work.counters[i];
    const uint32_t name = recorder.nameId(counter.name);
    if (name == 0) return log.drop();
    const auto add = [&](double value) {
      const CounterValue stored{name, 0, value};
      next = std::copy_n(reinterpret_cast<const char*>(&stored), sizeof stored, next);
    };
    // A reader that knows nothing of sums keeps the last value of a name.
    if (hasOwnSum(counter)) add(counter.sum);
    add(counter.value);
  }
  next = std::copy_n(work.annotation, record.annotationSize, next);
  next = std::copy_n(static_cast<const char*>(work.library_arguments), record.libraryArgumentsSize, next);
  std::copy_n(arguments, argumentsSize, next);
  log.commit(room, size, kind == RecordKind::Activity);
}

}  // namespace hipx::trace
