// The part of the kernel driver's interface that is served. <linux/kfd_ioctl.h> cannot be used: it
// is too old on some systems, and on others it includes a header that is not installed.
#pragma once

#include "common/types.h"

namespace vgpu::kfd {

constexpr char kIoctlType = 'K';

// Known by number alone, because the argument size in a full request grows between releases.
enum class Request : u32 {
  GetVersion = 0x01,
  CreateQueue = 0x02,
  DestroyQueue = 0x03,
  SetMemoryPolicy = 0x04,
  GetClockCounters = 0x05,
  UpdateQueue = 0x07,
  CreateEvent = 0x08,
  DestroyEvent = 0x09,
  SetEvent = 0x0a,
  ResetEvent = 0x0b,
  WaitEvents = 0x0c,
  SetScratchBacking = 0x11,
  GetTileConfig = 0x12,
  SetTrapHandler = 0x13,
  GetApertures = 0x14,
  AcquireVm = 0x15,
  AllocateMemory = 0x16,
  FreeMemory = 0x17,
  MapMemory = 0x18,
  UnmapMemory = 0x19,
  SetCuMask = 0x1a,
  AllocateQueueGws = 0x1e,
  SetXnackMode = 0x21,
  AvailableMemory = 0x23,
  ExportDmaBuffer = 0x24,
  EnableRuntime = 0x25,
  Profiler = 0x86,  // as AMD's own driver numbers it
};

// Thrown to fail a request.
struct Refusal {
  int error;
};

struct Version {
  u32 major, minor;
};

enum class QueueType : u32 { Sdma = 1, Aql = 2, SdmaXgmi = 3 };

struct CreateQueue {
  u64 ringAddress, writePointerAddress, readPointerAddress, doorbellOffset;
  u32 ringBytes, gpuId;
  QueueType type;
  u32 percentage, priority, queueId;
  u64 endOfPipeAddress, endOfPipeBytes, saveAreaAddress;
};

// The start of a queue's save area says where a runtime that has been enabled wants its errors.
struct SaveAreaHeader {
  u32 layout[6];
  u64 errorsAddress;
  u32 errorEventId;
};

// Each is reported as the bit `1 << (number - 1)`.
enum class QueueError : u32 { Trap = 2, IllegalInstruction = 4, ApertureViolation = 6, BadPacket = 20 };

struct EnableRuntime {
  static constexpr u32 kEnable = 1;
  static constexpr u32 kDriverDumpsCore = 1u << 31;

  u64 loadedCodeList;
  u32 mode, capabilities;
};

struct UpdateQueue {
  u64 ringAddress;
  u32 queueId, ringBytes, percentage, priority;
};

struct AllocateQueueGws {
  u32 queueId, count, first;
};

struct ClockCounters {
  u64 gpu, cpu, system, systemHz;
  u32 gpuId;
};

enum class EventType : u32 { Signal = 0, Memory = 8 };
constexpr u32 kSignalEventLimit = 4096;

struct CreateEvent {
  u64 pageOffset;
  u32 triggerData;
  EventType type;
  u32 autoReset, nodeId, eventId, slot;
};

struct MemoryException {
  u32 notPresent, readOnly, noExecute, imprecise;
  u64 address;
  u32 gpuId, errorType;
};

struct EventData {
  union {
    MemoryException memoryException;
    u64 lastAge;  // of a signal event; 0 if the caller does not keep ages
  };
  u64 extension;
  u32 eventId, padding;
};

constexpr u32 kWaitForever = 0xffffffff;
enum class WaitResult : u32 { Complete = 0, Timeout = 1, Failed = 2 };

struct WaitEvents {
  EventData* events;
  u32 count, waitForAll, timeoutMs;
  WaitResult result;
};

struct SetTrapHandler {
  u64 entry, memory;
  u32 gpuId;
};

struct Apertures {
  u64 ldsBase, ldsLimit, scratchBase, scratchLimit, virtualBase, virtualLimit;
  u32 gpuId, padding;
};

struct GetApertures {
  Apertures* apertures;
  u32 count;
};

struct AcquireVm {
  u32 renderFd, gpuId;
};

constexpr u32 kVram = 1u << 0;
constexpr u32 kUserPointer = 1u << 2;
constexpr u32 kDoorbell = 1u << 3;
constexpr u32 kUncached = 1u << 25;
constexpr u32 kExecutable = 1u << 30;
constexpr u32 kWritable = 1u << 31;

struct AllocateMemory {
  u64 address, size, handle;
  u64 mmapOffset;  // with kUserPointer, an input: the host's address
  u32 gpuId, flags;
};

struct MapMemory {
  u64 handle;
  const u32* gpuIds;
  u32 gpuCount, doneCount;
};

struct Profiler {
  enum class Operation : u32 { Counters = 0, Version = 2, Limiter = 3 } operation;
  alignas(8) u32 gpuIdOrVersion;
  u32 enable;  // the lock, or the peak-TOPS limiter
};

struct AvailableMemory {
  u64 bytes;
  u32 gpuId;
};

struct ExportDmaBuffer {
  u64 handle;
  u32 flags;
  int fd;
};

}  // namespace vgpu::kfd
