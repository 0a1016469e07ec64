// This process's link to the host of its TypeScript hooks.
#pragma once

#include "attach/attach.h"
#include "bridge/protocol.h"

namespace hipx::bridge {

// Maps the channel that HIPX_CHANNEL names, the first time. Null if there is none.
Channel* connect();

// Differs for each program that has connected. The child of a fork keeps its parent's.
uint32_t connectionNumber();

// Maps the channel of a host that this process has started, which `connect` then gives.
Channel* connectTo(const char* path);

// That of this process's host, or null. It does not connect, and says nothing if it fails.
Lifeline* lifeline();

// Null unless `connect` has succeeded and the host still serves.
Channel* liveChannel();

// From now on no hook goes to the host, and there is no warning when it ends.
void disconnect();

// The same, and `connectTo` may be called again.
void leaveHost();

// Rises with each `connectTo`.
uint32_t connectionGeneration();

// For a host that was found not to serve. Says why, once, and the process goes on unhooked.
void giveUpOnHost(Channel& channel);

// Tells the host which runtime was found, and how it was reached. `detail` is HIP's version, or
// whether HSA's queues can be intercepted; sdk/ts/session/attachments.ts reads it.
void reportRuntime(attach::Library library, attach::Route route, const char* detail, const char* path);

}  // namespace hipx::bridge
