// Routes every export of a wrapped library through a slot, whenever and however that is loaded.
// Nothing in attach/ needs more than libc, or waits for a constructor: it runs before those of any library.
#pragma once

#include <hipx/detail/host_only.h>

#include "attach/added_libraries.h"
#include "attach/hip_version.h"
#include "attach/loaded_object.h"

namespace hipx::attach {

using Route = hipx_route;

struct Attachment {
  LoadedObject object;
  Route route = Route::NotLoaded;
  HipVersion hipVersion;  // for HIP
};

const Attachment& attachmentOf(Library library);

// Whether hipx has stood in front of the library since before it ran.
inline bool isSeenFromStart(Library library) { return attachmentOf(library).route == Route::Exports; }

// Whether any library has been hooked, or refused, so far.
bool hasAttachedAny();

// Of the build's libraries and the added ones.
inline size_t libraryCount() { return kLibraryCount + addedLibraries().count; }
const char* nameOf(Library library);

// Calls `visit(index, entry)` for each of the library's functions. The code of an added one must be loaded.
template <class Visit>
void forEachExport(Library library, Visit visit) {
  if (const AddedLibrary* added = addedLibrary(library)) {
    for (size_t index = added->first; index < added->first + added->count; index++)
      visit(index, Export{symbolOf(index), library, {release::Table::None, 0}, false});
    return;
  }
  for (size_t index = 0; index < release::kFunctionCount; index++) {
    if (kExports[index].library == library) visit(index, kExports[index]);
  }
}

// This library. Unlike dladdr, these do not wait for a dlopen on another thread.
inline LoadedObject ownObject() { return LoadedObject::containing(hipx_trampolines); }
inline const char* ownPath() { return ownObject().path(); }

#pragma GCC visibility push(hidden)
extern void* realFunctions[kMaxFunctions];
#pragma GCC visibility pop

// The runtime's own code for an export, or null if it has none.
inline void* realFunction(size_t index) { return __atomic_load_n(&realFunctions[index], __ATOMIC_ACQUIRE); }

// Looks for runtimes that were loaded since the last look. `arrivedLate`: hipx itself was just opened by
// dlopen.
void attachLoadedRuntimes(bool arrivedLate);

// Waits until another thread has finished that: a running HIP's calls reach hipx before its HSA is attached.
void awaitAttaching();

// Warns of a library that dlmopen has loaded, or that has another name. Call this as the process ends.
void lookForUnhookedCopies();

// What the running HIP says of itself. Warns once if that is not this build's.
void noteHipMinor(int minor);

// Catches a lazy binding that was under way while a running runtime was attached.
void rebindLateRuntimes();

// The last hsa_shut_down resets HSA's table. Call this before each hsa_init.
void patchResetTables();

// Supplied by the user of the slots, and called under the loader's lock whenever a library's real functions
// change. It must fill that library's slots, and must not load anything.
void onAttached(Library library);

// Supplied by the same user, and called for each copy of a runtime that is found, hooked or not.
void onFound(Library library, Route route, const char* path);

}  // namespace hipx::attach
