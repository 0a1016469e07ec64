// The C++ SDK of hipx. Link with libhipx_sdk.
#pragma once

#include "annotation.hpp"
#include "hooks.hpp"
#include "packets.hpp"
#include "tool.hpp"
