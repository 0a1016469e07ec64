/* What all parts of the C ABI share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define HIPX_API extern "C" __attribute__((visibility("default")))
#else
#define HIPX_API __attribute__((visibility("default")))
#endif

/** Stands for a hook, a listener or a replacement. 0 means that it was refused. */
typedef uint64_t hipx_handle;

/** Where in a tool's source something was registered, for messages. */
typedef struct hipx_origin {
  const char* file;
  int32_t line;
} hipx_origin;

/** Receives one kind of event. Every event is a struct that starts with its own size, as a uint32_t. */
typedef struct hipx_listener {
  uint32_t size;
  /** Must not throw. */
  void (*callback)(void* event, void* user);
  void* user;
  /** Called for `user` once the listener is gone, or was refused. May be null. */
  void (*destroy)(void* user);
  /** What it means depends on the event. May be null. */
  const char* options;
  hipx_origin origin;
} hipx_listener;

/** Outside a hook, this also waits until no other thread is inside the callback. Removing twice is harmless.
 */
HIPX_API void hipx_remove(hipx_handle handle);

/** Why the last hipx function that failed on this thread did so. */
HIPX_API const char* hipx_error(void);

/** Says, once for each origin, that a tool's callback threw. */
HIPX_API void hipx_report_exception(const hipx_origin* origin, const char* message);

/** Runs a tool's `init` unless it has run already. */
HIPX_API void hipx_run_tool(void (*init)(void));

/** The ELF note by which hipx finds a tool's `init`. Its 4 bytes hold the distance from there to the
 * function. */
#define HIPX_NOTE_NAME "hipx"
#define HIPX_NOTE_TOOL 1
