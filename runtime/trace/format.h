// The bytes of a trace file, as docs/trace-format.md specifies them. Nothing here may ever move.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "common/page.h"

namespace hipx::trace {

struct FileHeader {
  char magic[8] = {'\x89', 'H', 'I', 'P', 'X', '\r', '\n', '\x1a'};
  uint32_t version = 1;
  uint32_t firstChunk = sizeof(FileHeader);
  uint64_t length = sizeof(FileHeader);
  uint64_t dropped = 0;
  uint64_t missing = 0;
  uint32_t finished = 0;
  uint32_t hasUnnamedGaps = 0;
  uint64_t consumed = 0;  // written by a reader that follows the file as it grows
  uint64_t reservedToo = 0;
};
static_assert(sizeof(FileHeader) == 64);

enum class ChunkRole : uint32_t { Sealed, Open, InFlight };
constexpr uint32_t kDescriptionLog = 0;

// One word, so that a single store adds a record to a chunk, whenever the process may be killed.
struct alignas(8) Contents {
  uint32_t used = 0;
  uint32_t checksum = 0;
};

struct ChunkHeader {
  ChunkHeader(size_t chunkSize, uint32_t chunkLog, ChunkRole chunkRole)
      : size(static_cast<uint32_t>(chunkSize)),
        log(chunkLog),
        role(chunkRole),
        headerSum(magic + size + log + static_cast<uint32_t>(role)) {}

  char* records() { return reinterpret_cast<char*>(this + 1); }
  void publish(Contents next) { __atomic_store(&contents, &next, __ATOMIC_RELEASE); }

  uint32_t magic = 0x4b4e4843;
  uint32_t size;
  uint32_t log;
  ChunkRole role;
  Contents contents;
  uint32_t sequence = 0;
  uint32_t headerSum;
};
static_assert(sizeof(ChunkHeader) == 32);

enum class RecordKind : uint16_t {
  Description = 1,
  Schema,
  Name,
  AddedSchema,
  Kernel,
  Stack,
  ThreadName,
  Fault,
  Pause,
  Call = 16,
  Activity,
  Allocation,
  Submission
};

struct RecordHeader {
  uint32_t size;  // with this header, without padding
  RecordKind kind;
  uint16_t detail;
};

// How calls, device work and allocations begin. A call's arguments, result and captures follow directly.
struct EventHead {
  RecordHeader header;
  int32_t thread;
  uint16_t flags;
  uint16_t depth;
  uint64_t id;
  uint64_t start;
  uint64_t end;
};
static_assert(sizeof(EventHead) == 40);

constexpr uint16_t kCallFailed = 1;
constexpr uint16_t kCallHasDetails = 2;
// Beside the ABI's hipx_activity_flag.
constexpr uint16_t kHasArguments = 0x4000;
constexpr uint16_t kCallIsTraced = 0x8000;

// How a call with details ends. The kernel's arguments come before it, padded to 4.
struct CallDetails {
  uint32_t argumentsSize;
  uint32_t kernel;  // these two are 0 if it has none
  uint32_t stack;
};

struct StackFrame {
  uint64_t address;
  uint64_t offset;
  int64_t moduleTime;  // when its file was last changed, in Unix seconds
  uint32_t module;     // these two are names, or 0
  uint32_t function;
};

enum class ActivityKind : uint16_t { Kernel = 1, Copy, Fill };

// Its counters follow, then its annotation, the arguments of its library call, and its own.
struct ActivityRecord {
  EventHead head;
  uint32_t fixedSize;
  uint32_t counterCount;
  uint32_t annotationSize;
  uint32_t name;
  uint64_t submitted;
  uint64_t stream;
  int32_t device;
  int32_t agent;
  int32_t sourceDevice;
  int32_t sourceAgent;
  int32_t destinationDevice;
  int32_t destinationAgent;
  uint64_t bytes;
  uint64_t queue;
  uint64_t dispatch;
  uint32_t kernel;
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t lds;
  uint32_t staticLds;
  uint32_t scratch;
  uint32_t vgprs;
  uint32_t agprs;
  uint32_t sgprs;
  uint32_t direction;
  uint64_t streamId;
  uint64_t libraryCallId;
  uint32_t libraryFunction;
  uint32_t libraryArgumentsSize;
  uint16_t allocatedVgprs;
  uint16_t allocatedAgprs;
  uint16_t allocatedSgprs;
  uint16_t unused;
};
static_assert(sizeof(ActivityRecord) == 208);

struct CounterValue {
  uint32_t name;
  uint32_t reserved;
  double value;
};

enum class AllocationKind : uint16_t { Alloc = 1, Free };

struct AllocationRecord {
  EventHead head;
  uint64_t address;
  uint64_t bytes;
  int32_t device;
  int32_t agent;
  uint32_t memory;
  uint32_t reserved;
};
static_assert(sizeof(AllocationRecord) == 72);

// `size` is a multiple of 8. Wider loads would have to wait for the stores that have just written the record.
inline uint32_t sumOfWords(const char* bytes, size_t size) {
  uint32_t sum = 0;
  const auto add = [&](size_t at) {
    uint32_t word = 0;
    std::memcpy(&word, bytes + at, sizeof word);
    sum += word;
    __asm__("" : "+r"(sum));
  };
  const char* const end = bytes + size;
  for (; end - bytes >= 32; bytes += 32) add(0), add(4), add(8), add(12), add(16), add(20), add(24), add(28);
  for (; bytes != end; bytes += 8) add(0), add(4);
  return sum;
}

}  // namespace hipx::trace
