/* Hooks on HIP, HSA and ROCTx functions. */
#pragma once

#include "common.h"

typedef struct hipx_function {
  const char* name;
  /** The name in the user's source: hipMemcpy for hipMemcpy_spt. */
  const char* hook_name;
  uint64_t layout_hash;
  uint32_t args_size;
  uint32_t result_size;
} hipx_function;

/** Only hipx makes one, so it can gain fields at its end. */
typedef struct hipx_thread {
  /** errno and HIP's last errors. A callback leaves all three as it found them. It never has to keep more:
   * for a HIP with further such words, hipx would put those back itself, around the callback. */
  int* preserved[3];
  int32_t pid;
  int32_t tid;
} hipx_thread;

enum { HIPX_CALL_SKIPPED = 1 };

/** A call in progress. Its arguments follow directly, laid out as a struct. */
typedef struct hipx_call {
  const hipx_thread* thread;
  uint32_t flags;
  uint32_t reserved[5];
  uint64_t result[4];
} hipx_call;

/** One hook on one function. */
typedef struct hipx_site {
  /** Must not throw. On entry, returning 1 skips the function, with `call->result` as its result. */
  int (*callback)(hipx_call* call, const struct hipx_site* site);
  void* user;
  const hipx_function* function;
} hipx_site;

typedef struct hipx_hook {
  uint32_t size;
  /** Names, or globs with `*` and `?`, separated by commas. */
  const char* functions;
  /** The layout that the callbacks rely on, or 0 if they rely on none. */
  uint64_t layout_hash;
  /** Either may be null. */
  int (*enter)(hipx_call* call, const hipx_site* site);
  int (*exit)(hipx_call* call, const hipx_site* site);
  void* user;
  /** Called for `user` once the hook is gone, or was refused. May be null. */
  void (*destroy)(void* user);
  hipx_origin origin;
} hipx_hook;

HIPX_API hipx_handle hipx_add_hook(const hipx_hook* hook);

/**
 * Puts `replacement` in the place of a function, beneath its hooks. Before it can be called, `*original` is
 * set to a cell that always holds what it displaces, which is null until the runtime is loaded.
 */
HIPX_API hipx_handle hipx_replace(const char* name, uint64_t layout_hash, void* replacement,
                                  void* const** original, const hipx_origin* origin);

/** Never 0, and unique in the process. The same each time, so a call that ignores it can be optimised away.
 */
HIPX_API __attribute__((const)) uint64_t hipx_call_id(hipx_call* call);

/** Zeroed memory that lasts until the call ends. The same `key` gives the same memory. */
HIPX_API void* hipx_call_state(hipx_call* call, const void* key, size_t size);

/** An exit hook that changed the result says so, which makes it HIP's last error. */
HIPX_API void hipx_result_changed(hipx_call* call, const hipx_site* site);
