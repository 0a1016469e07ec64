// The C++ SDK of hipx. Link with libhipx_sdk.
#pragma once

#include "activity.hpp"
#include "annotation.hpp"
#include "code_objects.hpp"
#include "counters.hpp"
#include "device.hpp"
#include "hooks.hpp"
#include "launch.hpp"
#include "memory_operations.hpp"
#include "packets.hpp"
#include "tool.hpp"
#include "tracer.hpp"
