/* What only hipx's own TypeScript calls, through the bridge. It is no part of the ABI, and is not exported.
 */
#pragma once

#include "../abi/common.h"

/**
 * hipx_select_counters in the shape of a subscription, which every process applies: `request->options` holds
 * `names`, a newline and `kernels`. A failure goes to stderr. Gives 0, as there is nothing to remove.
 */
extern "C" __attribute__((visibility("hidden"))) hipx_handle
hipx_request_counters(const hipx_listener* request);
