#include "attach/added_libraries.h"

#include <dlfcn.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <iterator>

#include "attach/table_file.h"
#include "common/gaps.h"

namespace hipx::attach {
namespace {

AddedLibraries libraries;

// sdk/ts/setup/added-apis.ts writes it, and keeps within the limits.
void readList() {
  static char text[32 << 10];
  forEachRow<7>("hipx-apis/index.tsv", text, [](const char* const* row) {
    const size_t first = release::kFunctionCount + libraries.functionCount;
    const size_t count = strtoul(row[6], nullptr, 10);
    if (libraries.count == std::size(libraries.all) || count > kMaxFunctions - first) return;
    const auto library = static_cast<Library>(kLibraryCount + libraries.count);
    libraries.all[libraries.count++] = {
        library, row[0], row[1], row[2], row[3], row[4], strtoull(row[5], nullptr, 16),
        first,   count,  nullptr};
    libraries.functionCount += count;
  });
}

}  // namespace

// First asked for while hipx is loaded, so by one thread.
AddedLibraries& addedLibraries() {
  static bool isRead = false;
  if (!isRead) {
    readList();
    isRead = true;
  }
  return libraries;
}

AddedLibrary* addedLibrary(Library library) {
  const auto number = static_cast<size_t>(library);
  return number >= kLibraryCount ? &libraries.all[number - kLibraryCount] : nullptr;
}

AddedLibrary* addedLibraryOf(size_t function) {
  for (AddedLibrary& library : libraries) {
    if (function - library.first < library.count) return &library;
  }
  return nullptr;
}

bool loadCode(AddedLibrary& library) {
  if (library.code() != nullptr) return true;
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s/hipx-apis/%s.so", ownFolder(), library.name);
  void* handle = dlopen(path, RTLD_NOW | RTLD_NODELETE);
  auto* code = static_cast<HipxAddedCode*>(handle != nullptr ? dlsym(handle, "hipx_added_code") : nullptr);
  if (code == nullptr || code->digest != library.digest) {
    reportGap(HIPX_GAP_CALLS, "the calls of %s are not seen: %s. Run `hipx build`", library.name,
              code == nullptr ? dlerror() : "its wrappers have changed since this process started");
    return false;
  }
  __atomic_store_n(&library.loaded, code, __ATOMIC_RELEASE);
  return true;
}

}  // namespace hipx::attach
