/* Records of finished device work. */
#pragma once

#include "common.h"
#include "hooks.h"
#include "operations.h"

typedef enum hipx_activity_kind {
  HIPX_ACTIVITY_KERNEL,
  HIPX_ACTIVITY_COPY,
  HIPX_ACTIVITY_FILL
} hipx_activity_kind;

/** As in hipMemcpyKind. It says where the memory is, whatever the call said. */
typedef enum hipx_activity_direction {
  HIPX_ACTIVITY_HOST_TO_HOST,
  HIPX_ACTIVITY_HOST_TO_DEVICE,
  HIPX_ACTIVITY_DEVICE_TO_HOST,
  HIPX_ACTIVITY_DEVICE_TO_DEVICE
} hipx_activity_direction;

typedef enum hipx_activity_flag {
  /** The GPU's times lay before the submission or in the future, and were moved. */
  HIPX_ACTIVITY_TIME_CORRECTED = 1,
  /** HIP did this copy or fill on the CPU, so its times are those of the call. */
  HIPX_ACTIVITY_ON_HOST = 2,
  /** One of HIP's own kernels, in a graph: neither its size nor its true direction is known. */
  HIPX_ACTIVITY_SIZE_UNKNOWN = 4,
  /** Another kernel may have run beside this one, and added to its counters. */
  HIPX_ACTIVITY_COUNTERS_SHARED = 8,
  /** A copy between the device and memory of the host's that is neither pinned nor registered. */
  HIPX_ACTIVITY_PAGEABLE = 16,
  /** It was submitted while `hipx trace` was paused, so that leaves it out. */
  HIPX_ACTIVITY_PAUSED = 32
} hipx_activity_flag;

typedef struct hipx_counter_value {
  const char* name;
  double value;
  /** The sum over the parts of the GPU. It differs from `value` for an event of GRBM, which is their maximum.
   */
  double sum;
  uint64_t reserved;
} hipx_counter_value;

/** Its texts are never null, and its pointers are valid until the listener returns. Times are CLOCK_BOOTTIME
 * nanoseconds. */
typedef struct hipx_activity {
  hipx_activity_kind kind;
  uint32_t flags;
  /** A kernel's demangled name. For a copy or a fill, the function that asked for it. */
  const char* name;
  const char* mangled_name;
  /** The submitting thread's annotations at that time, joined by "::". */
  const char* annotation;
  /** The id of the call that made it: for a graph's work, its launch. 0 if that is not known. */
  uint64_t call_id;
  uint64_t submitted;
  uint64_t start;
  uint64_t end;
  /** The call's hipStream_t. Several streams can have the same, so tell them apart by `stream_id`. */
  uint64_t stream;
  /** hipx's number for the HSA queue, from 1. 0 for a copy engine. */
  uint64_t queue_id;
  int32_t thread;
  /** HIP's ordinal, or -1. */
  int32_t device;
  /** The node in the driver's topology, where CPUs are numbered too, or -1. */
  int32_t agent;

  /* For a copy or a fill. */
  uint32_t direction;
  uint64_t bytes;
  int32_t source_device;
  int32_t source_agent;
  int32_t destination_device;
  int32_t destination_agent;

  /* For a kernel. */
  uint64_t dispatch_id;
  uint32_t kernel_id;
  /** In work-items, not in blocks. */
  uint32_t grid[3];
  uint32_t block[3];
  /** Static and dynamic together, in bytes. */
  uint32_t lds;
  uint32_t static_lds;
  uint32_t scratch;
  uint32_t vgprs;
  uint32_t agprs;
  uint32_t sgprs;
  uint32_t counter_count;
  const hipx_counter_value* counters;

  /** As hipx_stream_id gives it. 0 for work that is no stream's, as in a plain HSA program. */
  uint64_t stream_id;

  /** The innermost call of an added library that the work was submitted within: its function, its id, and its
   * arguments, laid out as a struct. All three are zero if there was none. */
  const hipx_function* library_function;
  uint64_t library_call_id;
  const void* library_arguments;

  /** The registers that the hardware sets aside for a kernel, which are whole blocks. 0 if not known. */
  uint32_t allocated_vgprs;
  uint32_t allocated_agprs;
  uint32_t allocated_sgprs;

  /** A kernel's parameters, and the bytes of its arguments as they lay them out. Null where unknown. */
  const hipx_signature* signature;
  const void* arguments;
} hipx_activity;

typedef struct hipx_activity_batch {
  uint32_t size;
  uint32_t count;
  /** Bytes from one record to the next, which a later version may make larger. */
  uint32_t stride;
  const hipx_activity* records;
} hipx_activity_batch;

/** The listener runs on a thread of hipx's. It may also get work that was submitted while only others
 * listened. */
HIPX_API hipx_handle hipx_on_activity(const hipx_listener* listener);

/**
 * The identity of the stream that a hipStream_t means to this thread now: a number from 1 that no other
 * stream of the process ever has. Each GPU has a default stream of its own, and so has each thread on each
 * GPU.
 */
HIPX_API uint64_t hipx_stream_id(void* stream);

/**
 * Waits until listeners have had the records of all the work that was submitted before this call, but no
 * longer than the limit. Gives how many are missing.
 */
HIPX_API uint64_t hipx_flush_activity(uint64_t limit_nanoseconds);
