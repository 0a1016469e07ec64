#pragma once

#include <napi.h>

namespace hipx::addon {

// Where the fields of the channel lie, and the protocol's numbers, as `Layout` in addon.ts lists them.
Napi::Object describeLayout(Napi::Env env);

}  // namespace hipx::addon
