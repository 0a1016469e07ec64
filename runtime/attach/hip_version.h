#pragma once

#include <climits>

#include "attach/loaded_object.h"

namespace hipx::attach {

struct HipVersion {
  int major = 0;
  int minor = -1;  // -1 if only HIP itself can tell
};

// Told without calling HIP, which would start it. A platform's HIP that does not tell is taken to fit
// `build`.
HipVersion hipVersionOf(const LoadedObject& hip, HipVersion build);

bool isHipNamed(const LoadedObject& object, const char* sonamePrefix);

// "AMD" or "chipStar", by the start of a soname.
const char* ownerOf(const char* soname);

// Where the file's name has no minor version, as in a Python wheel: that of its newest symbols.
int leastMinorOf(const LoadedObject& hip, int major);

// The 4 of librocblas.so.4, or -1.
int abiNumberOf(const char* soname);

// For a message: the folder whose headers belong to this HIP, or "DIR" if it came without them.
const char* rocmFolderOf(const LoadedObject& hip, char (&folder)[PATH_MAX]);

}  // namespace hipx::attach
