/* The program's call stack. */
#pragma once

#include "common.h"

/** Its texts last as long as the process. */
typedef struct hipx_frame {
  /** Within the call instruction. */
  uint64_t address;
  /** The same, as the module's own symbols and debug information count. */
  uint64_t offset;
  /** Each is empty if it is not known. */
  const char* module;
  const char* function;
  uint64_t reserved[2];
} hipx_frame;

/** In a hook: fills in the frames from the hooked function's caller outwards, and returns their number. */
HIPX_API uint32_t hipx_call_stack(hipx_frame* frames, uint32_t capacity);
