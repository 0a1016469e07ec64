// The span in which a process uses chipStar's devices.
#pragma once

namespace hipx::chipstar {

// The thread's current device is about to get work, or has been given some.
void noteDeviceUse();

// chipStar is about to shut down, or may be. Whatever hipx has made with it is finished and given back.
void endDeviceUse();

}  // namespace hipx::chipstar
