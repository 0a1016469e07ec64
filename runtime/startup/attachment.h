// A process that `hipx trace -p` or `hipx run -p` has attached to. sdk/addon/attach/ is the other end.
//
// The host starts a thread here, which opens this library and calls hipx_attach. That thread sets everything
// up, waits until the host asks it to or goes away, and takes everything down again.
#pragma once

namespace hipx::startup {

// Whether a host has ever come to attach.
bool hasHadHost();

// The child of a fork has the hooks but not that thread. It gets one with its first call.
void followInheritedAttachment();

}  // namespace hipx::startup
