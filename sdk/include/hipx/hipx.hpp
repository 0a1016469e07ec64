// The C++ SDK of hipx. Link with libhipx_sdk.
//
// Tools in one process share the symbols of inline code. So a release that changes a class or a function here
// renames `inline namespace v1`, and tools that were compiled earlier keep their own.
#pragma once

#include "activity.hpp"
#include "annotation.hpp"
#include "call_stack.hpp"
#include "code_objects.hpp"
#include "counters.hpp"
#include "device.hpp"
#include "gaps.hpp"
#include "hooks.hpp"
#include "launch.hpp"
#include "memory_operations.hpp"
#include "packets.hpp"
#include "tool.hpp"
#include "tracer.hpp"
