/* What only hipx's own TypeScript uses, through the bridge. It is no part of the ABI. */
#pragma once

#include "../abi/common.h"

/** How hipx has reached a wrapped library. */
enum class hipx_route : uint8_t {
  NotLoaded,
  Exports,      // its symbols were redirected before it ran
  LateExports,  // it may have run already, so pointers that were copied earlier go round hipx
  Table,        // it may have run already, so its own dispatch table was patched
  Refused,      // another major release than this build's
  SecondCopy,   // these two only describe a copy that is passed over
  OtherNamespace,
};

#define HIPX_HOST_ONLY extern "C" __attribute__((visibility("hidden")))

/** As hipx_select_counters, but `kernels` is a pattern that hipx_on_counter_pattern has a listener for. */
HIPX_HOST_ONLY int hipx_select_counters_by_script(const char* names, const char* kernels);

/**
 * The same in the shape of a subscription, which every process applies: `request->options` holds `names`, a
 * newline and `kernels`. A failure goes to stderr. Gives 0, as there is nothing to remove.
 */
HIPX_HOST_ONLY hipx_handle hipx_request_counters(const hipx_listener* request);

/** `judge` gets HIPX_PHASE_SELECT for each kernel that the pattern in its `options` may count. Gives 0. */
HIPX_HOST_ONLY hipx_handle hipx_on_counter_pattern(const hipx_listener* judge);
