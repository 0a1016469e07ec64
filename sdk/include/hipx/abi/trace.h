/* Traces a running program: to callbacks, to a file, or both. */
#pragma once

#include "activity.h"
#include "hooks.h"

typedef enum hipx_tracer_flag {
  /** The file gets only the calls that failed. */
  HIPX_TRACER_FAILED_CALLS = 1
} hipx_tracer_flag;

typedef struct hipx_tracer {
  uint32_t size;
  uint32_t flags;
  /** Names, globs and @groups, separated by commas. Null means "@hip,@marker,@added,@gpu,@memory". */
  const char* select;
  /** The folder in which this process gets a new trace file. May be null. */
  const char* directory;
  /** As in hipx_hook, but they run after all hooks and must return 0. Each callback may be null. */
  int (*enter)(hipx_call* call, const hipx_site* site);
  int (*exit)(hipx_call* call, const hipx_site* site);
  /** Gets the work that was submitted between start and stop, on a thread of hipx's. Must not throw. */
  void (*activity)(const hipx_activity_batch* batch, void* user);
  void* user;
  /** Called for `user` once no callback can run any more, or the tracer was refused. May be null. */
  void (*destroy)(void* user);
  hipx_origin origin;
} hipx_tracer;

typedef struct hipx_trace_counts {
  /** Pieces of device work that had not ended at the time limit. */
  uint64_t missing;
  /** Records in the file, and records that it had no room for. */
  uint64_t written;
  uint64_t dropped;
  uint64_t reserved[5];
} hipx_trace_counts;

/** hipx_remove stops a tracer without waiting. One that is never stopped ends with the process. */
HIPX_API hipx_handle hipx_start_tracer(const hipx_tracer* tracer);

/** Waits for the device work that was submitted before this call, but no longer than the limit. */
HIPX_API int hipx_stop_tracer(hipx_handle tracer, uint64_t limit_nanoseconds, hipx_trace_counts* counts);

/** CLOCK_BOOTTIME in nanoseconds: the clock of every time in a trace. */
HIPX_API uint64_t hipx_trace_time(void);

/** In an exit callback: whether the call returned a HIP or HSA status other than success. */
HIPX_API int hipx_call_failed(const hipx_call* call, const hipx_site* site);
