// Stops one thread of another process with ptrace, and lets it go again, perhaps through injected_code.h.
// sdk/ts/session/attach/ decides which thread is safe.
#pragma once

#include <napi.h>

namespace hipx::addon {

// What sdk/ts/bridge/thread-functions.ts declares.
Napi::Object defineThreadFunctions(Napi::Env env);

}  // namespace hipx::addon
