#include "attach/attach.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "attach/dispatch_tables.h"
#include "attach/namespaces.h"
#include "attach/references.h"
#include "common/gaps.h"
#include "common/messages.h"

namespace hipx::attach {

void* realFunctions[kMaxFunctions];

namespace {

Attachment attachments[kMaxLibraries];
bool hasAttached = false;
bool servedByTable[kMaxFunctions];
// Not a lock, which a child of fork would inherit held.
std::atomic<pid_t> attachingProcess{0};

void setReal(size_t index, void* function) {
  __atomic_store_n(&realFunctions[index], function, __ATOMIC_RELEASE);
}

// A library that the loader lists before hipx may still have come with the same dlopen, and not have run yet.
// That case shows in its reference to __gmon_start__, which is then bound to hipx.
bool isLoadedBeforeHipx(const LoadedObject& library) {
  const LoadedObject hipx = ownObject();
  const auto isEither = [&](const LoadedObject& object) { return object == library || object == hipx; };
  const bool isListedFirst = LoadedObject::first(isEither) == library;
  bool knowsHipx = false;
  library.forEachReference([&](void** word, const char* name) {
    knowsHipx |= strcmp(name, "__gmon_start__") == 0 && hipx.contains(*word);
  });
  return isListedFirst && !knowsHipx;
}

// The slot to patch instead of the export. hsa_init keeps its export, to be seen after a reset of the table.
void** slotServing(const Export& entry, const LoadedObject& object) {
  if (entry.tableSlot.table == release::Table::None || strcmp(entry.symbol, "hsa_init") == 0) return nullptr;
  void** slot = findTableSlot(object, entry.tableSlot);
  return slot != nullptr && *slot != nullptr ? slot : nullptr;
}

void attach(Library library, const LoadedObject& object, HipVersion version, bool mayHaveRun) {
  Attachment& attachment = attachments[static_cast<size_t>(library)];
  attachment = {object, mayHaveRun ? Route::LateExports : Route::Exports, version};
  forEachExport(library, [&](size_t index, const Export& entry) {
    void* exported = object.findFunction(entry.symbol);
    void** slot = mayHaveRun && exported != nullptr ? slotServing(entry, object) : nullptr;
    servedByTable[index] = slot != nullptr;
    if (slot != nullptr) attachment.route = Route::Table;
    setReal(index, slot != nullptr && !entry.borrowsSlot ? *slot : exported);
  });
  // A patched table leaves no mark on the symbols, so a reloaded copy could not be told from this one.
  if (attachment.route == Route::Table) dlopen(object.path(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);

  onAttached(library);
  bindOwnReferences(library, object);
  redirectDladdr();
  forEachExport(library, [&](size_t index, const Export& entry) {
    if (!servedByTable[index]) {
      object.redirect(entry.symbol, hipx_trampolines[index]);
    } else if (!entry.borrowsSlot) {
      object.store(slotServing(entry, object), hipx_trampolines[index]);
    }
  });
  rebindReferences(library, object);
  onFound(library, attachment.route, object.path());
}

void detach(Library library) {
  const bool wasHooked = attachmentOf(library).route != Route::Refused;
  attachments[static_cast<size_t>(library)] = {};
  if (!wasHooked) return;
  forEachExport(library, [](size_t index, const Export&) { setReal(index, nullptr); });
  onAttached(library);
}

void refuse(Library library, const LoadedObject& object, HipVersion version) {
  if (attachmentOf(library).route != Route::NotLoaded) detach(library);
  attachments[static_cast<size_t>(library)] = {object, Route::Refused, version};
  onFound(library, Route::Refused, object.path());
  if (library != Library::Hip) return;
  char folder[PATH_MAX];
  if (!isHipNamed(object, kOwnHip)) {
    return reportGap(
        HIPX_GAP_PROCESS,
        "%s is %s's HIP, but this hipx was built for %s's, so nothing is hooked. Run `hipx build --rocm %s`.",
        object.path(), ownerOf(object.soname()), ownerOf(kOwnHip), rocmFolderOf(object, folder));
  }
  reportGap(HIPX_GAP_PROCESS,
            "%s is HIP %d, but this hipx was built for HIP %d.%d, so nothing is hooked. "
            "Run `hipx build --rocm %s` with the headers of HIP %d.",
            object.path(), version.major, release::kHipMajor, release::kHipMinor,
            rocmFolderOf(object, folder), version.major);
}

void warnOfOtherMinor(const LoadedObject& hip, int minor) {
  static bool warned = false;
  if (minor < 0 || minor == release::kHipMinor || __atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
    return;
  char folder[PATH_MAX];
  warn(
      "this hipx was built for HIP %d.%d and the program runs HIP %d.%d, so structs and enums may differ. "
      "Run `hipx build --rocm %s` with the program's headers.",
      release::kHipMajor, release::kHipMinor, release::kHipMajor, minor, rocmFolderOf(hip, folder));
}

void warnOfSecondCopy(Library library, const LoadedObject& first, const LoadedObject& second) {
  static bool warned[kMaxLibraries];
  if (warned[static_cast<size_t>(library)]) return;
  warned[static_cast<size_t>(library)] = true;
  reportGap(HIPX_GAP_CALLS, "%s is a second copy of %s; calls of the second are not seen", second.path(),
            first.path());
  onFound(library, Route::SecondCopy, second.path());
}

void warnOfDlmopen(const char* path) {
  reportGap(HIPX_GAP_CALLS, "%s was loaded by dlmopen, so its calls were not seen; load it with dlopen",
            path);
}

template <Library Runtime>
void warnOfOtherNamespace(const char* path) {
  warnOfDlmopen(path);
  onFound(Runtime, Route::OtherNamespace, path);
}

// The number in a soname changes when the library's functions change their parameters.
bool fits(const AddedLibrary& added, const LoadedObject& object) {
  const int wrapped = abiNumberOf(added.soname);
  const int loaded = abiNumberOf(object.soname());
  if (wrapped < 0 || loaded < 0 || wrapped == loaded) return true;
  reportGap(
      HIPX_GAP_CALLS,
      "the calls of %s are not seen, as hipx wrapped %s. Run `hipx api add %s` with its header and --library",
      object.path(), added.soname, added.name);
  return false;
}

void attachIfNew(Library library, const LoadedObject& first, const char* keySymbol, bool arrivedLate) {
  const Attachment& current = attachmentOf(library);
  if (!first) {
    if (current.route != Route::NotLoaded) detach(library);
    return;
  }
  // The key symbol is always redirected, unless the route is the table.
  // The address alone would not do: a reloaded library can get the same one.
  const bool isRedirected = !first.contains(first.findFunction(keySymbol));
  const bool isSettled =
      current.object == first && (current.route == Route::Table || current.route == Route::Refused);
  if (isRedirected || isSettled) return;

  hasAttached = true;
  const bool isHip = library == Library::Hip;
  const bool isOwnHip = isHip && isHipNamed(first, kOwnHip);
  const HipVersion version =
      isHip
          ? hipVersionOf(first, isOwnHip ? HipVersion{release::kHipMajor, release::kHipMinor} : HipVersion())
          : HipVersion();
  // HSA is left alone beside a refused HIP, as hipx would then see half of what it relies on.
  if (isHip ? !isOwnHip || version.major != release::kHipMajor
            : attachmentOf(Library::Hip).route == Route::Refused) {
    return refuse(library, first, version);
  }
  AddedLibrary* added = addedLibrary(library);
  if (added != nullptr && !(fits(*added, first) && loadCode(*added))) return refuse(library, first, version);
  warnOfOtherMinor(first, version.minor);
  attach(library, first, version, arrivedLate && isLoadedBeforeHipx(first));
}

// Before release 7, HIP exports its own copy of hiprtc's functions, and a program may be bound to either.
bool isHipWithCopyOf(Library library, const LoadedObject& object) {
  return addedLibrary(library) != nullptr && object && object == attachmentOf(Library::Hip).object;
}

// Both then lead to the code of the one that is attached, which therefore has to stay.
void attachTwin(Library library, const LoadedObject& twin, const char* keySymbol) {
  const Attachment& attached = attachmentOf(library);
  if (!twin || attached.route == Route::Refused || !twin.contains(twin.findFunction(keySymbol))) return;
  dlopen(attached.object.path(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  forEachExport(library, [&](size_t index, const Export& entry) {
    if (realFunction(index) != nullptr) twin.redirect(entry.symbol, hipx_trampolines[index]);
  });
  rebindReferences(library, twin);
}

void lookFor(Library library, const char* sonamePrefix, const char* keySymbol, bool arrivedLate) {
  LoadedObject first;
  LoadedObject twin;
  LoadedObject::any([&](const LoadedObject& object) {
    const bool isCopy = isHipWithCopyOf(library, object);
    if (!object.isLibrary(isCopy ? "" : sonamePrefix, keySymbol)) return false;
    if (!first) {
      first = object;
    } else if (isCopy || isHipWithCopyOf(library, first)) {
      twin = object;
    } else {
      warnOfSecondCopy(library, first, object);
    }
    return false;
  });
  attachIfNew(library, first, keySymbol, arrivedLate);
  attachTwin(library, twin, keySymbol);
}

// That of this build's HIP, unless the process has only another platform's, which is then refused.
const char* sonameOfHip() {
  const char* found = kOwnHip;
  LoadedObject::any([&](const LoadedObject& object) {
    for (const auto& platform : kPlatforms) {
      if (isHipNamed(object, platform.sonamePrefix)) found = platform.sonamePrefix;
    }
    return isHipNamed(object, kOwnHip);
  });
  return found;
}

// One walk tells which are worth a look, so that a library that is not loaded costs next to nothing.
void lookForAdded(bool arrivedLate) {
  if (addedLibraries().count == 0) return;
  const LoadedObject& hip = attachmentOf(Library::Hip).object;
  bool isLoaded[kMaxLibraries] = {};
  LoadedObject::any([&](const LoadedObject& object) {
    for (const AddedLibrary& added : addedLibraries())
      isLoaded[static_cast<size_t>(added.library)] |= object.isLibrary(added.stem, added.keySymbol);
    return false;
  });
  for (const AddedLibrary& added : addedLibraries()) {
    const bool isKnown = attachmentOf(added.library).route != Route::NotLoaded;
    if (isLoaded[static_cast<size_t>(added.library)] || isKnown || hip.find(added.keySymbol) != nullptr)
      lookFor(added.library, added.stem, added.keySymbol, arrivedLate);
  }
}

}  // namespace

const Attachment& attachmentOf(Library library) { return attachments[static_cast<size_t>(library)]; }

bool hasAttachedAny() { return hasAttached; }

const char* nameOf(Library library) {
  const AddedLibrary* added = addedLibrary(library);
  return added != nullptr ? added->name : kLibraries[static_cast<size_t>(library)].name;
}

void attachLoadedRuntimes(bool arrivedLate) {
  attachingProcess = getpid();
  for (size_t library = 0; library < kLibraryCount; library++) {
    const auto& identity = kLibraries[library];
    const bool isHip = static_cast<Library>(library) == Library::Hip;
    lookFor(static_cast<Library>(library), isHip ? sonameOfHip() : identity.sonamePrefix, identity.keySymbol,
            arrivedLate);
  }
  lookForAdded(arrivedLate);
  attachingProcess = 0;
}

void awaitAttaching() {
  while (attachingProcess == getpid()) usleep(100);
}

void lookForUnhookedCopies() {
  const auto sonameOf = [](Library library) { return kLibraries[static_cast<size_t>(library)].sonamePrefix; };
  findInOtherNamespaces(sonameOf(Library::Hip), warnOfOtherNamespace<Library::Hip>);
  findInOtherNamespaces(sonameOf(Library::Hsa), warnOfOtherNamespace<Library::Hsa>);
  for (const AddedLibrary& added : addedLibraries()) {
    findInOtherNamespaces(added.soname, warnOfDlmopen);
    if (attachmentOf(added.library).route != Route::NotLoaded) continue;
    LoadedObject::any([&](const LoadedObject& object) {
      if (*object.path() == 0 || object.find(added.keySymbol) == nullptr) return false;
      reportGap(HIPX_GAP_CALLS, "%s has %s but is not named like %s, so its calls were not seen",
                object.path(), added.keySymbol, added.soname);
      return true;
    });
  }
}

void noteHipMinor(int minor) {
  Attachment& hip = attachments[static_cast<size_t>(Library::Hip)];
  if (__atomic_exchange_n(&hip.hipVersion.minor, minor, __ATOMIC_RELAXED) == minor) return;
  warnOfOtherMinor(hip.object, minor);
  onFound(Library::Hip, hip.route, hip.object.path());
}

void rebindLateRuntimes() {
  for (size_t library = 0; library < libraryCount(); library++) {
    const Attachment& attachment = attachments[library];
    if (attachment.route != Route::LateExports && attachment.route != Route::Table) continue;
    rebindReferences(static_cast<Library>(library), attachment.object);
  }
}

void patchResetTables() {
  const Attachment& hsa = attachmentOf(Library::Hsa);
  if (hsa.route != Route::Table) return;
  const auto forEachResetSlot = [&](auto visit) {
    forEachExport(Library::Hsa, [&](size_t index, const Export& entry) {
      void** slot = servedByTable[index] && !entry.borrowsSlot ? slotServing(entry, hsa.object) : nullptr;
      if (slot != nullptr && hsa.object.contains(*slot)) visit(index, slot);
    });
  };
  forEachResetSlot([](size_t index, void** slot) { setReal(index, *slot); });
  onAttached(Library::Hsa);
  forEachResetSlot([&](size_t index, void** slot) { hsa.object.store(slot, hipx_trampolines[index]); });
}

}  // namespace hipx::attach
