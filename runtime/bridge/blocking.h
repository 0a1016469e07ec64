// The callbacks that hand a call or an event to the host, and wait for its hook.
#pragma once

#include <hipx/abi/hooks.h>

namespace hipx::bridge {

// `user` is the id of the subscription.
int forwardEnter(hipx_call* call, const hipx_site* site);
int forwardExit(hipx_call* call, const hipx_site* site);
void forwardEvent(void* event, void* user);

}  // namespace hipx::bridge
