#include "attach/references.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "attach/attach.h"

namespace hipx::attach {
namespace {

constexpr size_t kNoExport = kMaxFunctions;

int (*realDladdr)(const void*, Dl_info*);

int dladdrThroughTrampolines(const void* address, Dl_info* info) {
  const size_t index =
      (reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(hipx_trampolines)) /
      sizeof hipx_trampolines[0];
  if (index >= kMaxFunctions) return realDladdr(address, info);
  if (realDladdr(realFunction(index), info) == 0) return 0;
  info->dli_sname = symbolOf(index);
  info->dli_saddr = hipx_trampolines[index];
  return 1;
}

size_t indexOf(Library library, const char* symbol) {
  // An added library has thousands of functions, in the order of their symbols.
  if (const AddedLibrary* added = addedLibrary(library)) {
    const HipxAddedFunction* all = added->code()->functions;
    const auto isBefore = [&](const HipxAddedFunction& each) { return strcmp(each.symbol, symbol) < 0; };
    const size_t position = std::partition_point(all, all + added->count, isBefore) - all;
    return position < added->count && strcmp(all[position].symbol, symbol) == 0 ? added->first + position
                                                                                : kNoExport;
  }
  for (size_t index = 0; index < release::kFunctionCount; index++) {
    if (kExports[index].library == library && strcmp(kExports[index].symbol, symbol) == 0) return index;
  }
  return kNoExport;
}

}  // namespace

void bindOwnReferences(Library library, const LoadedObject& runtime) {
  const auto bindToRealCode = [&](void** word, const char* name) {
    const size_t index = runtime.find(name) != nullptr ? indexOf(library, name) : kNoExport;
    // The reference does not tell which of several versions it means.
    if (index == kNoExport || runtime.hasSeveralVersions(name)) return;
    const bool someoneWrapsIt = LoadedObject::any(
        [&](const LoadedObject& other) { return !(other == runtime) && other.find(name) != nullptr; });
    if (!someoneWrapsIt) runtime.store(word, realFunction(index));
  };
  runtime.forEachCall(bindToRealCode);
  if (addedLibrary(library) == nullptr) return runtime.forEachAddressTaken(bindToRealCode);
  // A library may compare the address of one of its functions with one that the program gives it.
  runtime.forEachAddressTaken([&](void** word, const char* name) {
    const size_t index = indexOf(library, name);
    if (index != kNoExport && LoadedObject::valueOf(word) == realFunction(index))
      runtime.store(word, hipx_trampolines[index]);
  });
}

// Goes by a word's value, not only by its name. One that is bound to someone else's wrapper, or to the PLT
// entry of a program that is not PIE, must stay; one that is not yet bound finds the trampoline by itself.
void rebindReferences(Library library, const LoadedObject& runtime) {
  // A large program has a hundred thousand references, so the test that each one gets must be quick.
  const auto extent = runtime.extent();
  LoadedObject::any([&](const LoadedObject& object) {
    if (object.contains(hipx_trampolines)) return false;
    object.forEachReference([&](void** word, const char* name) {
      void* bound = LoadedObject::valueOf(word);
      if (bound == nullptr) return;
      if (bound == reinterpret_cast<void*>(realDladdr)) {
        object.store(word, reinterpret_cast<void*>(dladdrThroughTrampolines));
      }
      if (bound < extent.first || bound >= extent.second || object == runtime) return;
      const size_t index = indexOf(library, name);
      // A twin's code is not the real function, and it has only one version.
      const bool isTwin = !(runtime == attachmentOf(library).object);
      if (index == kNoExport || (bound != realFunction(index) && !isTwin)) return;
      if (runtime.findFunction(name) == hipx_trampolines[index]) object.store(word, hipx_trampolines[index]);
    });
    return false;
  });
}

void redirectDladdr() {
  if (realDladdr != nullptr) return;
  LoadedObject::any([](const LoadedObject& object) {
    realDladdr = reinterpret_cast<decltype(realDladdr)>(object.find("dladdr"));
    if (realDladdr != nullptr) object.redirect("dladdr", reinterpret_cast<void*>(dladdrThroughTrampolines));
    return realDladdr != nullptr;
  });
}

}  // namespace hipx::attach
