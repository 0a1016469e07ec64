/* Hardware counters. Their values arrive in each kernel's activity record. */
#pragma once

#include "common.h"

/**
 * Chooses the counters of the process's launches from now on, and of the launch whose hook calls it. `names`
 * has commas between them, and is empty to stop counting. `kernels` is a POSIX extended regular expression
 * for part of a kernel's demangled or plain name, or null or empty for all. If it fails, the old set stays.
 */
HIPX_API int hipx_select_counters(const char* names, const char* kernels);
