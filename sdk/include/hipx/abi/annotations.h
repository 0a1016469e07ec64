/* Names that a thread gives to stretches of its work. Device work carries those that were open at its launch.
 */
#pragma once

#include "common.h"

HIPX_API void hipx_push_annotation(const char* text);
HIPX_API int hipx_pop_annotation(void);

/** The open ones, outermost first and joined by "::", or null. Valid until the innermost is popped. */
HIPX_API const char* hipx_current_annotation(void);
