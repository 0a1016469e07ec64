/* Launches, copies, fills, allocations and frees, in one shape whichever function made them.
 *
 * A listener is a hook on all the functions with that meaning. It is called in phases, each time with the
 * event, and asks for later phases in `requests`. It must not wait for the device itself. */
#pragma once

#include "device_memory.h"

typedef enum hipx_phase {
  /** Once for each kernel, with only `kernel` filled in. Its launches follow if HIPX_REQUEST_KERNEL is set.
   */
  HIPX_PHASE_SELECT,
  HIPX_PHASE_BEGIN,
  /** After HIPX_REQUEST_BEFORE, when the stream's earlier work has ended. */
  HIPX_PHASE_BEFORE,
  /** When the call has been made, if there is a token or something was requested for then. */
  HIPX_PHASE_END
} hipx_phase;

enum hipx_request {
  HIPX_REQUEST_KERNEL = 1,
  /** The call returns `result` without being made. */
  HIPX_REQUEST_SKIP = 2,
  HIPX_REQUEST_BEFORE = 4,
  /** The last phase waits until the operation has ended. */
  HIPX_REQUEST_AFTER = 8,
  /** The ranges that hipx_snapshot_add was given are copied. */
  HIPX_REQUEST_SNAPSHOT = 16,
  /** The kernel gets what is now in `arguments`. */
  HIPX_REQUEST_ARGUMENTS = 32,
  /** A wait ends after `wait_limit_ns`. If the operation has not, its `result` is hipErrorNotReady. */
  HIPX_REQUEST_WAIT_LIMIT = 64,
  /** The kernel that hipx_launch_replace was given runs instead. */
  HIPX_REQUEST_REPLACE = 128,
  /** With HIPX_REQUEST_SNAPSHOT: what the kernel touches is copied too. It needs the probes for that. */
  HIPX_REQUEST_TOUCHED = 256
};

enum hipx_operation_flag {
  HIPX_IS_CAPTURED = 1,
  HIPX_IS_IN_GRAPH = 2,
  HIPX_IS_ASYNC = 4,
  HIPX_CAN_CHANGE_SIZE = 8,
  HIPX_CAN_CHANGE_DST = 16,
  HIPX_CAN_CHANGE_SRC = 32,
  /** A host function runs later in the graph, and may write the host's memory. */
  HIPX_PRECEDES_HOST_FUNCTION = 64,
  HIPX_IS_COOPERATIVE = 128
};

/** Each event starts with this. It never grows; the events do. */
typedef struct hipx_operation {
  /** Of the whole event. */
  uint32_t size;
  hipx_phase phase;
  uint32_t flags;
  uint32_t requests;
  /** The listener's own, and kept from phase to phase. */
  uint64_t token;
  uint64_t call_id;
  const char* function;
  void* stream;
  int32_t device;
  /** A hipError_t. */
  int32_t result;
  int32_t pid;
  int32_t thread;
  uint64_t wait_limit_ns;
} hipx_operation;

typedef enum hipx_value_type {
  HIPX_VALUE_BYTES,
  HIPX_VALUE_POINTER,
  HIPX_VALUE_BOOL,
  HIPX_VALUE_INT8,
  HIPX_VALUE_UINT8,
  HIPX_VALUE_INT16,
  HIPX_VALUE_UINT16,
  HIPX_VALUE_INT32,
  HIPX_VALUE_UINT32,
  HIPX_VALUE_INT64,
  HIPX_VALUE_UINT64,
  HIPX_VALUE_FLOAT16,
  HIPX_VALUE_BFLOAT16,
  HIPX_VALUE_FLOAT32,
  HIPX_VALUE_FLOAT64
} hipx_value_type;

typedef struct hipx_parameter {
  /** Each is empty if it is not known. */
  const char* name;
  const char* type_name;
  uint32_t offset;
  uint32_t size;
  hipx_value_type type;
  /** What a pointer points to, and whether the kernel only reads it. */
  hipx_value_type element;
  uint32_t is_const;
  uint32_t reserved[5];
} hipx_parameter;

/** Lasts as long as the process. */
typedef struct hipx_signature {
  uint32_t size;
  /** Each load of a kernel, on each GPU, has its own. */
  uint32_t kernel_id;
  const char* name;
  const char* plain_name;
  const char* mangled_name;
  const hipx_parameter* parameters;
  uint32_t parameter_count;
  uint32_t arguments_size;
  uint32_t static_lds;
  uint32_t reserved;
} hipx_signature;

/** Whether `name` is the mangled or demangled name, or the latter with or without its scope, template
 * arguments and parameters. */
HIPX_API int hipx_kernel_is_named(const hipx_signature* kernel, const char* name);

typedef struct hipx_dimensions {
  uint32_t x, y, z;
} hipx_dimensions;

/** `grid`, `block`, `dynamic_lds` and the bytes of `arguments` can be changed, unless it is in a graph. */
typedef struct hipx_launch_event {
  hipx_operation operation;
  /** Stands for this launch in the functions below. */
  void* launch;
  const hipx_signature* kernel;
  uint64_t index;
  hipx_dimensions grid;
  hipx_dimensions block;
  uint32_t dynamic_lds;
  /** How many of its parameters the program has passed. */
  uint32_t argument_count;
  void* arguments;
  /** In the last phase: why the snapshot was not taken, or null. */
  const char* snapshot_error;
  /** In a graph: it rises through the kernels, copies and fills, each after those that it depends on. */
  uint64_t graph_position;
  /** The grid in threads. Along an axis whose last block is partial, it is less than `grid` times `block`. */
  hipx_dimensions threads;
  uint32_t reserved;
  /** While this stays the same, no allocation that has an id is made or freed. */
  uint64_t allocation_epoch;
  /** In the last phase, after HIPX_REQUEST_TOUCHED: a hipx_touched and what follows it, or null. */
  const void* touched;
  uint64_t touched_size;
} hipx_launch_event;

/** `options`, if not empty, describes the listener's filter: hipx says at exit if that selected no kernel. */
HIPX_API hipx_handle hipx_on_launch(const hipx_listener* listener);

/** As hipx_code_object_replace_kernel, for this launch alone. */
HIPX_API int hipx_launch_replace(void* launch, const uint8_t* code, size_t size, const char* name);

/** Adds a range to a launch's snapshot, and returns its position. */
HIPX_API int hipx_snapshot_add(void* launch, uint64_t address, uint64_t size);

/** In the last phase: the host's copy of a range. Null if the snapshot was not taken. */
HIPX_API const void* hipx_snapshot_data(void* launch, uint32_t position, uint32_t is_after);

/** In the last phase: keeps the snapshot, which may still be in the making, until it is released. */
HIPX_API void* hipx_snapshot_keep(void* launch);

/** 1 once it has been taken, 0 until then, and -1 if it cannot be. */
HIPX_API int hipx_kept_snapshot_poll(void* kept);
HIPX_API const void* hipx_kept_snapshot_data(void* kept, uint32_t position, uint32_t is_after);
HIPX_API void hipx_kept_snapshot_release(void* kept);

typedef struct hipx_region {
  /** Of the first byte; 0 for an array. */
  uint64_t address;
  uint64_t pitch;
  uint64_t slice_pitch;
  hipx_allocation allocation;
  uint64_t reserved[2];
} hipx_region;

/** A copy or a fill. `value` can be changed, and `width` and the addresses where the flags say so. */
typedef struct hipx_transfer_event {
  hipx_operation operation;
  hipx_region dst;
  hipx_region src;
  /** In bytes. */
  uint64_t width;
  uint64_t height;
  uint64_t depth;
  /** A hipMemcpyKind other than the default. */
  uint32_t direction;
  uint32_t value;
  uint32_t value_size;
  uint32_t reserved;
  /** As in hipx_launch_event. */
  uint64_t graph_position;
} hipx_transfer_event;

/** With these `options`, a listener also gets a graph's copies or fills at each launch of it. They cannot be
 * changed, and HIPX_REQUEST_AFTER waits for the whole graph. */
#define HIPX_WITH_GRAPHS "graphs"

HIPX_API hipx_handle hipx_on_copy(const hipx_listener* listener);
HIPX_API hipx_handle hipx_on_fill(const hipx_listener* listener);

typedef struct hipx_allocation_event {
  hipx_operation operation;
  hipx_allocation allocation;
} hipx_allocation_event;

/** Before the call, so there is no address. The size can be changed where the flags say so. */
HIPX_API hipx_handle hipx_on_alloc_request(const hipx_listener* listener);

/** After a call that succeeded. It has only the last phase. */
HIPX_API hipx_handle hipx_on_alloc(const hipx_listener* listener);

HIPX_API hipx_handle hipx_on_free(const hipx_listener* listener);
