// Learns of every library that is loaded, before its constructors run.
//
// The _init of an ordinary ELF object calls the weak symbol __gmon_start__ if anything defines it. The loader
// runs _init after it has relocated all the objects of a dlopen. So neither dlopen nor dlsym need be wrapped.
// There is no lock here: this runs at program start, or inside dlopen under the loader's lock.
#include <dlfcn.h>

#include <cerrno>

#include "attach/attach.h"

namespace hipx::attach {
namespace {

// A program that was built with -pg has its own.
void (*programsGmonStart)();

uint64_t countLoadsAndUnloads() {
  uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* out) {
        *static_cast<uint64_t*>(out) = info->dlpi_adds + info->dlpi_subs;
        return 1;
      },
      &count);
  return count;
}

void* findInGlobalScope(const char* symbol) {
  void* found = dlsym(dlopen(nullptr, RTLD_LAZY), symbol);
  if (found == nullptr) dlerror();  // or the program's next dlerror would report it
  return found;
}

// A dlopen adds its libraries to the global scope only after their constructors have run.
bool isBeingOpened() { return findInGlobalScope("hipx_add_hook") == nullptr; }

void lookOncePerLoad() {
  static uint64_t seen = 0;
  const uint64_t now = countLoadsAndUnloads();
  if (now == seen) return;
  const bool isFirstLook = seen == 0;
  seen = now;
  attachLoadedRuntimes(isFirstLook && isBeingOpened());
}

void onLibraryInit() {
  const int savedErrno = errno;
  lookOncePerLoad();
  errno = savedErrno;
  if (programsGmonStart != nullptr) programsGmonStart();
}

// Only from the program, which is listed first: two copies of hipx that took it from each other would loop.
void takeOverGmonStart(void* owner) {
  LoadedObject::any([&](const LoadedObject& program) {
    if (program.contains(owner)) {
      programsGmonStart = reinterpret_cast<void (*)()>(owner);
      program.redirect("__gmon_start__", reinterpret_cast<void*>(onLibraryInit));
    }
    return true;
  });
}

// Later libraries must find this __gmon_start__. When hipx is preloaded or linked they already do.
__attribute__((constructor)) void arrive() {
  const int savedErrno = errno;
  lookOncePerLoad();
  if (void* owner = findInGlobalScope("__gmon_start__")) takeOverGmonStart(owner);
  Dl_info self;
  if (isBeingOpened() && dladdr(reinterpret_cast<void*>(onLibraryInit), &self) != 0) {
    dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  }
  errno = savedErrno;
}

}  // namespace
}  // namespace hipx::attach

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is the C runtime's
extern "C" __attribute__((visibility("default"))) void __gmon_start__() { hipx::attach::onLibraryInit(); }
