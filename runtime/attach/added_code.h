/* What libhipx_sdk and the wrappers of an added library know of each other. It is also valid C, since the
 * wrappers are compiled in the language of the library's header. */
#pragma once

#include <hipx/abi/hooks.h>

/* Memory behind a pointer argument that a record of the call holds. Offsets are into the arguments. */
typedef struct HipxCapture {
  uint16_t pointerOffset;
  uint32_t elementSize; /* 0 for text */
  uint16_t countOffset;
  uint16_t countSize; /* 0 if there is one element */
  uint8_t afterCall;
} HipxCapture;

typedef struct HipxAddedFunction {
  hipx_function described;
  const char* symbol;
  void* wrapper;
  /* Calls `target` with the call's arguments, and stores its result there. */
  void (*invoke)(void* target, hipx_call* call);
  /* Null if no result is a failure. */
  int (*hasFailed)(const hipx_call* call);
  const HipxCapture* captures;
  size_t captureCount;
} HipxAddedFunction;

/* The wrappers export one of these, as `hipx_added_code`. */
typedef struct HipxAddedCode {
  uint64_t digest;
  const HipxAddedFunction* functions;
  /* Compressed by zlib, as a trace carries it. */
  const char* schema;
  size_t schemaSize;
  /* The library calls HIP, so HIP never calls it, and HIP and HSA can be asked things during its calls. */
  int isAboveHip;
  /* libhipx_sdk sets these two. A wrapper adds its own position to `first`, and calls `dispatch`. */
  size_t first;
  void (*dispatch)(size_t index, hipx_call* call);
} HipxAddedCode;
