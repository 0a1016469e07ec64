#pragma once

#include <napi.h>

namespace hipx::addon {

// What sdk/ts/bridge/process-functions.ts declares.
void defineProcessFunctions(Napi::Object exports);

}  // namespace hipx::addon
