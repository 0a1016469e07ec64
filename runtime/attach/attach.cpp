#include "attach/attach.h"

#include <dlfcn.h>

#include <cstring>

#include "attach/dispatch_tables.h"
#include "attach/hip_version.h"
#include "attach/references.h"
#include "common/messages.h"

namespace hipx::attach {

void* realFunctions[release::kFunctionCount];

namespace {

struct Identity {
  const char* sonamePrefix;
  const char* keySymbol;  // always redirected, unless the route is the table
};
constexpr Identity kIdentities[kLibraryCount] = {
    {"libamdhip64", "hipMalloc"},
    {"libhsa-runtime64", "hsa_init"},
    {"libroctx64", "roctxMarkA"},
    {"librocprofiler-sdk-roctx", "roctxMarkA"},
};

Attachment attachments[kLibraryCount];
bool servedByTable[release::kFunctionCount];

template <class Visit>
void forEachExport(Library library, Visit visit) {
  for (size_t index = 0; index < release::kFunctionCount; index++) {
    if (kExports[index].library == library) visit(index, kExports[index]);
  }
}

void setReal(size_t index, void* function) {
  __atomic_store_n(&realFunctions[index], function, __ATOMIC_RELEASE);
}

bool isLoadedBeforeHipx(const LoadedObject& library) {
  bool before = false;
  LoadedObject::any([&](const LoadedObject& object) {
    before = object == library;
    return before || object.contains(hipx_trampolines);
  });
  return before;
}

// The slot to patch instead of the export. hsa_init keeps its export, to be seen after a reset of the table.
void** slotServing(const Export& entry, const LoadedObject& object) {
  if (strcmp(entry.symbol, "hsa_init") == 0) return nullptr;
  void** slot = findTableSlot(object, entry.tableSlot);
  return slot != nullptr && *slot != nullptr ? slot : nullptr;
}

void attach(Library library, const LoadedObject& object, bool mayHaveRun) {
  Attachment& attachment = attachments[static_cast<size_t>(library)];
  attachment = {object, mayHaveRun ? Route::LateExports : Route::Exports};
  forEachExport(library, [&](size_t index, const Export& entry) {
    void* exported = object.find(entry.symbol);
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
}

void detach(Library library) {
  attachments[static_cast<size_t>(library)] = {};
  forEachExport(library, [](size_t index, const Export&) { setReal(index, nullptr); });
  onAttached(library);
}

void refuse(Library library, const LoadedObject& object) {
  attachments[static_cast<size_t>(library)] = {object, Route::Refused};
  onAttached(library);
}

// HSA is left alone beside a refused HIP, as hipx would then see half of what it relies on.
bool isUsable(Library library, const LoadedObject& object) {
  if (library != Library::Hip) return attachmentOf(Library::Hip).route != Route::Refused;
  const int major = hipMajorOf(object);
  if (major == release::kHipMajor) return true;
  warn(
      "%s is HIP %d, but this hipx was built for HIP %d.%d, so nothing is hooked. Run `hipx build --rocm "
      "DIR` "
      "with the headers of HIP %d.",
      object.path(), major, release::kHipMajor, release::kHipMinor, major);
  return false;
}

void warnOfSecondCopy(Library library, const LoadedObject& first, const LoadedObject& second) {
  static bool warned[kLibraryCount];
  if (warned[static_cast<size_t>(library)]) return;
  warned[static_cast<size_t>(library)] = true;
  warn("%s is a second copy of %s; calls of the second are not seen", second.path(), first.path());
}

void lookFor(Library library, bool arrivedLate) {
  const Identity& identity = kIdentities[static_cast<size_t>(library)];
  LoadedObject first;
  LoadedObject::any([&](const LoadedObject& object) {
    const bool matches = strncmp(object.soname(), identity.sonamePrefix, strlen(identity.sonamePrefix)) == 0;
    if (!matches || object.find(identity.keySymbol) == nullptr) return false;
    if (first) warnOfSecondCopy(library, first, object);
    if (!first) first = object;
    return false;
  });

  const Attachment& current = attachmentOf(library);
  if (!first) {
    if (current.route != Route::NotLoaded) detach(library);
    return;
  }
  // The address alone would not do: a reloaded library can get the same one.
  const bool isRedirected = !first.contains(first.find(identity.keySymbol));
  const bool isSettled =
      current.object == first && (current.route == Route::Table || current.route == Route::Refused);
  if (isRedirected || isSettled) return;
  if (isUsable(library, first)) {
    attach(library, first, arrivedLate && isLoadedBeforeHipx(first));
  } else {
    refuse(library, first);
  }
}

}  // namespace

const Attachment& attachmentOf(Library library) { return attachments[static_cast<size_t>(library)]; }

void attachLoadedRuntimes(bool arrivedLate) {
  for (size_t library = 0; library < kLibraryCount; library++)
    lookFor(static_cast<Library>(library), arrivedLate);
}

void rebindLateRuntimes() {
  for (size_t library = 0; library < kLibraryCount; library++) {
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
