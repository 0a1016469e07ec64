/* What the TypeScript SDK needs of the program's process to instrument a kernel. The rewriter itself is in
 * Node. A `kernel_id` is that of a hipx_signature. */
#pragma once

#include "common.h"

/** With these `options` for hipx_on_launch, threads that meet a new kernel wait until the listener has seen
 * it in HIPX_PHASE_SELECT, which it does only once. */
#define HIPX_SELECT_IN_TURN "select in turn"

/** The code that runs when a kernel is launched: its own, or that of its replacement. */
typedef struct hipx_kernel_code {
  /** The caller sets this. */
  uint32_t size;
  /** Differs for each code object that the process has loaded. */
  uint32_t serial;
  uint64_t agent;
  uint64_t kernel_object;
  /** Where the code object lies on the GPU. */
  uint64_t load_address;
  uint64_t load_size;
  /** Its ELF file, until it is unloaded. Null if it was loaded before hipx_keep_code_objects. */
  const void* bytes;
  uint64_t byte_count;
  /** From the metadata, or 0. */
  uint32_t max_block_size;
  uint32_t reserved;
} hipx_kernel_code;

/** From now on, the file of each code object is kept for as long as it is loaded. */
HIPX_API void hipx_keep_code_objects(void);

HIPX_API int hipx_kernel_get_code(uint32_t kernel_id, hipx_kernel_code* code);

/** Runs the only kernel of `code` in place of what hipx_kernel_get_code gives. It gets the same arguments. */
HIPX_API int hipx_kernel_instrument(uint32_t kernel_id, const uint8_t* code, size_t size);

/** With HIPX_REQUEST_REPLACE: this launch runs without instrumentation. */
HIPX_API void hipx_launch_skip_instrumentation(void* launch);

typedef struct hipx_run {
  uint64_t start;
  uint64_t end;
} hipx_run;

/**
 * There follow the runs of addresses that were read before they were written, and those that were written,
 * each in ascending order. Then come the bytes that were read, those that were overwritten, and those that
 * were written.
 */
typedef struct hipx_touched {
  uint64_t read_runs;
  uint64_t written_runs;
  uint64_t read_bytes;
  uint64_t written_bytes;
  /** Those of the written bytes that could not be read back, and are 0. */
  uint64_t lost_bytes;
} hipx_touched;

/** A kept snapshot's hipx_touched, or null. */
HIPX_API const void* hipx_kept_snapshot_touched(void* kept);

/**
 * Writes a line for each of the `count` instructions in `code`, whose sizes in bytes are in `sizes`. The line
 * is empty if ROCm's disassembler finds no instruction of that size. The text lasts until the next call on
 * any thread. Null if there is no disassembler.
 */
HIPX_API const char* hipx_disassemble(const char* architecture, const uint8_t* code, const uint8_t* sizes,
                                      size_t count);
