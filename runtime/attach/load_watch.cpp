// Learns of every library that is loaded, before its constructors run.
//
// The _init of an ordinary ELF object calls the weak symbol __gmon_start__ if anything defines it. The loader
// runs _init after it has relocated all the objects of a dlopen. So neither dlopen nor dlsym need be wrapped.
// There is no lock here: this runs at program start, or inside dlopen under the loader's lock.
#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "attach/attach.h"
#include "attach/other_builds.h"
#include "common/gaps.h"
#include "common/messages.h"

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

bool isSecondCopy = false;
// That of the build which this one has handed the process over to.
LoadWatcher successor = nullptr;

// Tools bind to the first copy too, so this one has nothing to do.
void stayIdleIfSecond() {
  LoadedObject first;
  LoadedObject::any([&](const LoadedObject& object) {
    const void* addHook = object.find("hipx_add_hook");
    if (!first && addHook != nullptr && object.contains(addHook)) first = object;
    if (!object.contains(hipx_trampolines)) return false;
    isSecondCopy = !(object == first);
    if (isSecondCopy) warn("%s is a second copy of %s, and stays idle", object.path(), first.path());
    return true;
  });
}

void lookOncePerLoad() {
  static uint64_t seen = 0;
  static bool isLooking = false;  // it may open another build, whose start comes back here
  if (successor != nullptr) return successor();
  const uint64_t now = countLoadsAndUnloads();
  if (now == seen || isLooking) return;
  const bool isFirstLook = seen == 0;
  seen = now;
  if (isFirstLook) stayIdleIfSecond();
  if (isSecondCopy) return;
  const bool arrivedLate = isFirstLook && isBeingOpened();
  isLooking = true;
  if (!arrivedLate) successor = handOverToFittingBuild();
  if (successor == nullptr) attachLoadedRuntimes(arrivedLate);
  isLooking = false;
}

bool isConstructed = false;

// A library that asks to be first, as Valgrind's does, starts before libc has an environment to read.
bool isBeforeLibc() { return environ == nullptr && !isConstructed; }

void onLibraryInit() {
  if (isBeforeLibc()) return;
  const int savedErrno = errno;
  lookOncePerLoad();
  errno = savedErrno;
  if (programsGmonStart != nullptr) programsGmonStart();
}

// Under -pg, libraries with kernels run their constructors before hipx has taken __gmon_start__ over.
void warnOfKernelLibraries(const LoadedObject& program) {
  LoadedObject::any([&](const LoadedObject& object) {
    bool hasKernels = false;
    object.forEachReference(
        [&](void**, const char* name) { hasKernels |= strcmp(name, "__hipRegisterFatBinary") == 0; });
    if (!hasKernels || object == program || object.find("__hipRegisterFatBinary") != nullptr) return false;
    reportGap(HIPX_GAP_CALLS,
              "the program was linked with -pg, so %s registered its kernels unseen; link without -pg",
              object.path());
    return true;
  });
}

// Takes the symbol only from the program: two copies of hipx that took it from each other would loop.
void takeOverGmonStart(void* owner) {
  LoadedObject::any([&](const LoadedObject& program) {
    if (program.contains(owner)) {
      programsGmonStart = reinterpret_cast<void (*)()>(owner);
      program.redirect("__gmon_start__", reinterpret_cast<void*>(onLibraryInit));
      if (!isBeingOpened()) warnOfKernelLibraries(program);
    }
    return true;
  });
}

// Later libraries must find this __gmon_start__. When hipx is preloaded or linked they already do.
void becomeGlobal() {
  if (void* owner = findInGlobalScope("__gmon_start__")) takeOverGmonStart(owner);
  Dl_info self;
  if (isBeingOpened() && dladdr(reinterpret_cast<void*>(onLibraryInit), &self) != 0) {
    dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  }
}

__attribute__((constructor)) void onOwnLoad() {
  isConstructed = true;
  const int savedErrno = errno;
  lookOncePerLoad();
  if (!isSecondCopy) becomeGlobal();
  errno = savedErrno;
}

__attribute__((destructor)) void onOwnUnload() {
  if (!isSecondCopy && successor == nullptr) lookForUnhookedCopies();
}

}  // namespace
}  // namespace hipx::attach

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is the C runtime's
extern "C" __attribute__((visibility("default"))) void __gmon_start__() { hipx::attach::onLibraryInit(); }
