// Keeps this process's hooks in step with those that the host's tools have registered.
#pragma once

#include "bridge/protocol.h"

namespace hipx::bridge {

// Installs the hooks of the tools up to this position in HIPX_TOOLS, which keeps the order across languages.
void subscribeToolsUpTo(uint32_t position);

// Installs the rest, and from now on follows changes as they are made.
void followSubscriptions();

// Removes them all, and leaves the host.
void unsubscribe();

// Applies at once what a hook has just added or removed. Cheap if nothing has changed.
void applySubscriptionChanges(Channel& channel);

}  // namespace hipx::bridge
