/* The C ABI of libhipx_sdk: all that the library exports. Tools use it through hipx.hpp, or through Node.
 * It only ever grows: a struct that starts with `size` gains fields at its end, and any other keeps its size
 * and gains them in `reserved`, which is zero until then. */
#pragma once

#include "abi/activity.h"
#include "abi/annotations.h"
#include "abi/code.h"
#include "abi/common.h"
#include "abi/counters.h"
#include "abi/device.h"
#include "abi/device_memory.h"
#include "abi/gaps.h"
#include "abi/hooks.h"
#include "abi/instrument.h"
#include "abi/operations.h"
#include "abi/packets.h"
#include "abi/stacks.h"
#include "abi/trace.h"
