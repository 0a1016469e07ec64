// The libraries that `hipx api add` has wrapped. They are numbered after those of the build, and so are their
// functions. A process knows only their list until it loads one of them, or a tool names one's function.
#pragma once

#include "attach/added_code.h"
#include "attach/exports.h"

namespace hipx::attach {

struct AddedLibrary {
  Library library;
  const char* name;
  const char* soname;  // of the file that was wrapped
  const char* stem;    // that without ".so" and its number
  const char* keySymbol;
  const char* namePrefix;  // what the names of all its functions start with
  uint64_t digest;
  size_t first;
  size_t count;
  HipxAddedCode* loaded;  // null until loadCode has succeeded

  HipxAddedCode* code() const { return __atomic_load_n(&loaded, __ATOMIC_ACQUIRE); }
};

struct AddedLibraries {
  AddedLibrary* begin() { return all; }
  AddedLibrary* end() { return all + count; }

  AddedLibrary all[kMaxLibraries - kLibraryCount];
  size_t count;
  size_t functionCount;
};

AddedLibraries& addedLibraries();

// Null for a library, or a function, of the build.
AddedLibrary* addedLibrary(Library library);
AddedLibrary* addedLibraryOf(size_t function);

// Of the build and the added libraries together.
inline size_t functionCount() { return release::kFunctionCount + addedLibraries().functionCount; }

// Opens the library's wrappers unless they are open. It takes the loader's lock. A failure is a gap.
bool loadCode(AddedLibrary& library);

}  // namespace hipx::attach
