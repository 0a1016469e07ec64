/* What hipx, or a tool, has missed in this process. Gaps are stored with traces and recordings. */
#pragma once

#include "common.h"

typedef enum hipx_gap_kind {
  /** A whole process was not seen. */
  HIPX_GAP_PROCESS,
  /** Some calls were not seen, or not to their end. */
  HIPX_GAP_CALLS,
  /** Some kernels, copies or fills have no activity record, or no counters. */
  HIPX_GAP_DEVICE_WORK,
  /** A launch, a copy, a fill or an allocation could not be described to its hooks. */
  HIPX_GAP_OPERATIONS,
  /** Some hooks did not run. */
  HIPX_GAP_HOOKS
} hipx_gap_kind;

typedef struct hipx_gap {
  hipx_gap_kind kind;
  /** In words for the user. Valid for as long as the process lives. */
  const char* reason;
  /** How often it happened. */
  uint64_t count;
  uint64_t reserved[3];
} hipx_gap;

/** Gaps of one kind and reason add up. Nothing is printed. */
HIPX_API int hipx_report_gap(hipx_gap_kind kind, uint64_t count, const char* reason);

/** Fills up to `room` elements, and gives the number of gaps so far, which may be larger. */
HIPX_API size_t hipx_get_gaps(hipx_gap* gaps, size_t room);
