// The C++ SDK of hipx. Link with libhipx_sdk.
#pragma once

#include "hooks.hpp"
#include "tool.hpp"
