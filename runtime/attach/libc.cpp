#include "attach/libc.h"

#include <bitset>
#include <cstring>

#include "attach/loaded_object.h"
#include "common/background_thread.h"

namespace hipx::attach {
namespace {

LoadedObject objectNamed(const char* soname) {
  return LoadedObject::first(
      [&](const LoadedObject& object) { return strcmp(object.soname(), soname) == 0; });
}

// A sanitizer must know every thread that runs instrumented code, as a tool's callback may be.
bool hasSanitizer() {
  return LoadedObject::any([](const LoadedObject& object) {
    return object.find("__interceptor_pthread_create") != nullptr ||
           object.find("__sanitizer_set_report_path") != nullptr;
  });
}

}  // namespace

void divertLibc(std::initializer_list<Diversion> diversions) {
  const LoadedObject libc = objectNamed("libc.so.6");
  // Spares nearly all of a program's references the search below.
  std::bitset<1024> mayBeDiverted;
  const auto bitOf = [](const void* function) { return reinterpret_cast<uintptr_t>(function) / 16 % 1024; };
  for (const Diversion& each : diversions) {
    Elf64_Sym* symbol = libc.defaultDefinition(each.name);
    if (symbol == nullptr) continue;
    *each.real = libc.addressOf(*symbol);
    mayBeDiverted.set(bitOf(*each.real));
    libc.redirect(*symbol, each.replacement);
  }
  LoadedObject::any([&](const LoadedObject& object) {
    object.forEachReference([&](void** word, const char* name) {
      const void* bound = LoadedObject::valueOf(word);
      if (bound == nullptr || !mayBeDiverted[bitOf(bound)]) return;
      for (const Diversion& each : diversions) {
        if (bound == *each.real && strcmp(name, each.name) == 0) object.store(word, each.replacement);
      }
    });
    return false;
  });
}

void bypassThreadWrappers() {
  if (hasSanitizer()) return;
  // It is in libpthread before glibc 2.34.
  for (const char* soname : {"libc.so.6", "libpthread.so.0"}) {
    const LoadedObject library = objectNamed(soname);
    if (const Elf64_Sym* symbol = library.defaultDefinition("pthread_create"))
      createThread = reinterpret_cast<decltype(createThread)>(library.addressOf(*symbol));
  }
}

}  // namespace hipx::attach
