#pragma once

#include "bridge/protocol.h"

namespace hipx::addon {

// Follows the process that started this host, and announces its end. It closes `socket` once it has taken up
// the channel; if it does so before that, it has died or given up, and this process ends at once.
void followStarter(bridge::Channel& channel, int socket);

}  // namespace hipx::addon
