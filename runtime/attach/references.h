// Corrects the references to a runtime that the loader has bound already.
#pragma once

#include "attach/exports.h"
#include "attach/loaded_object.h"

namespace hipx::attach {

// A runtime calls a few of its own exports. Bound to the real code, these do not look like the program's
// calls.
void bindOwnReferences(Library library, const LoadedObject& runtime);

// Points other objects' references to the runtime's redirected exports at the trampolines.
void rebindReferences(Library library, const LoadedObject& runtime);

// Programs find the ROCm folder from the address of a HIP function, which now lies in hipx.
void redirectDladdr();

}  // namespace hipx::attach
