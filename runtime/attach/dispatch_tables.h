// Finds the runtimes' own tables of slots, by reading the stubs that call through them.
#pragma once

#include "attach/loaded_object.h"
#include "generated/release.h"

namespace hipx::attach {

// Null if the runtime has no such table, if it is laid out otherwise than this build's, or if it is too
// short.
void** findTableSlot(const LoadedObject& runtime, release::Slot slot);

}  // namespace hipx::attach
