/* Code objects as they are loaded, and replacing them or their kernels.
 * Wherever code is passed, it is a code object or a plain offload bundle, and is copied. */
#pragma once

#include "common.h"

typedef struct hipx_code_object_event {
  uint32_t size;
  /** The listener sets this to 1, or its replacements are dropped. */
  uint32_t completed;
  /** For the functions below, until the listener returns. */
  void* load;
  /** Counts the process's loads from 1. */
  uint32_t id;
  /** Counts from 1 the calls that hand HSA a code object in memory, failed ones too. 0 for a file. */
  uint32_t load_id;
  /** The HSA function that took the bytes. */
  const char* source;
  /** Where the program had them, or 0 for a file. */
  uint64_t address;
  /** The program's own, whatever replaces them. */
  const void* bytes;
  uint64_t byte_count;
  /** "gfx90a:xnack-", or empty if it is unknown. */
  const char* target;
  uint64_t agent;
  /** The position of the agent among HSA's GPUs. */
  int32_t gpu;
  uint32_t reserved;
} hipx_code_object_event;

typedef struct hipx_code_kernel {
  /** The caller sets this. */
  uint32_t size;
  /** The `id` of its load, or 0 if hipx did not see that. */
  uint32_t code_object_id;
  uint32_t lds_size;
  uint32_t scratch_size;
  uint32_t kernarg_size;
  uint32_t vgpr_count;
  uint32_t agpr_count;
  uint32_t sgpr_count;
  const char* name;
  const char* mangled_name;
} hipx_code_kernel;

/** Before a code object is loaded on a GPU. HIP may hold its locks, so the listener must not call it. */
HIPX_API hipx_handle hipx_on_code_object(const hipx_listener* listener);

/** The first kernel from index `from` on with this plain, demangled or mangled name, or -1. Null fits all. */
HIPX_API int hipx_code_object_find_kernel(void* load, const char* name, uint32_t from);

/** Its names last as long as `load`. */
HIPX_API int hipx_code_object_get_kernel(void* load, uint32_t index, hipx_code_kernel* kernel);

/** Loads `code` instead. Fails if it is for another GPU, or if a kernel's arguments differ. */
HIPX_API int hipx_code_object_replace(void* load, const uint8_t* code, size_t size);

/** Runs a kernel of `code` whenever this one is launched. Without `name`, it is the one of the same name. */
HIPX_API int hipx_code_object_replace_kernel(void* load, uint32_t index, const uint8_t* code, size_t size,
                                             const char* name);

/** The loaded kernel with this kernel object, as a dispatch packet has it. Its names last for good. */
HIPX_API int hipx_kernel_at(uint64_t kernel_object, hipx_code_kernel* kernel);

/** As hipx_code_object_replace_kernel, for one that is loaded already. */
HIPX_API int hipx_kernel_replace(uint64_t kernel_object, const uint8_t* code, size_t size, const char* name);
