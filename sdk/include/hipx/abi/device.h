/* The span in which a process uses a GPU, and what a tool can set up there. */
#pragma once

#include "common.h"

typedef struct hipx_device_event {
  uint32_t size;
  /** The position among HSA's GPUs, which is HIP's ordinal unless HIP_VISIBLE_DEVICES is set. */
  int32_t index;
  uint64_t agent;
  /** "gfx90a" */
  const char* architecture;
  /** ROCr's own trap handler and its memory. Both are 0 if HSA started before there was a listener. */
  uint64_t runtime_trap_handler;
  uint64_t runtime_trap_memory;
} hipx_device_event;

/**
 * Once for each GPU, before the process first makes a queue or loads code there; at once for those that are
 * in use already. HIP may hold its locks, so the listener must not call it.
 */
HIPX_API hipx_handle hipx_on_device_ready(const hipx_listener* listener);

/** Once for each GPU in use, at exit or before HSA shuts down. Not after _exit or a fatal signal. */
HIPX_API hipx_handle hipx_on_shutdown(const hipx_listener* listener);

/** Zeroed memory on that GPU, which lasts until HSA shuts down. */
HIPX_API int hipx_device_alloc(uint64_t agent, uint64_t size, void** address);

/** Zeroed, fine-grained host memory for that GPU. It is the content of a file, whose descriptor is returned.
 */
HIPX_API int hipx_device_alloc_shared(uint64_t agent, uint64_t size, void** address);

/** Makes a kernel of `code` the GPU's trap handler, which finds `memory` in its TMA registers. */
HIPX_API int hipx_device_set_trap_handler(uint64_t agent, const uint8_t* code, size_t size, const char* name,
                                          void* memory);

/** Puts ROCr's own back, if it is known. */
HIPX_API int hipx_device_restore_trap_handler(uint64_t agent);

/** Ends the process at once, after flushing stdout. No exit handler runs. */
HIPX_API void hipx_end_process(int status);
