#include "attach/other_builds.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "attach/attach.h"
#include "attach/table_file.h"
#include "common/messages.h"

namespace hipx::attach {
namespace {

constexpr int kNoFit = INT_MAX;

struct Build {
  const char* folder;  // null for this one
  const char* soname;
  int major;
  int minor;
};

constexpr size_t kMaxBuilds = 16;
Build builds[kMaxBuilds];
size_t buildCount = 0;

// sdk/ts/setup/kept-builds.ts writes it.
void readBuilds() {
  static char text[4 << 10];
  builds[buildCount++] = {nullptr, kOwnHip, release::kHipMajor, release::kHipMinor};
  forEachRow<4>("../../releases/index.tsv", text, [](const char* const* row) {
    const auto number = [&](int field) { return static_cast<int>(strtol(row[field], nullptr, 10)); };
    if (buildCount < kMaxBuilds) builds[buildCount++] = {row[0], row[1], number(2), number(3)};
  });
}

// 0 is the best. Later headers describe all of an earlier runtime's functions, so they are preferred.
int misfitOf(const Build& build) {
  const LoadedObject hip =
      LoadedObject::first([&](const LoadedObject& object) { return isHipNamed(object, build.soname); });
  if (!hip) return kNoFit;
  const HipVersion version = hipVersionOf(hip, {build.major, build.minor});
  if (version.major != build.major) return kNoFit;
  const int ahead = build.minor - (version.minor >= 0 ? version.minor : leastMinorOf(hip, version.major));
  return ahead >= 0 ? ahead : 100 - ahead;
}

// Tools that are loaded already, and those to come, must call the successor.
void passExportsTo(const LoadedObject& successor, const LoadedObject& own) {
  const auto successorsOwn = [&](const char* name) {
    return strncmp(name, "hipx_", 5) == 0 ? successor.find(name) : nullptr;
  };
  own.forEachDefinition([&](Elf64_Sym& symbol, const char* name) {
    if (void* function = successorsOwn(name)) own.redirect(symbol, function);
  });
  LoadedObject::any([&](const LoadedObject& object) {
    object.forEachReference([&](void** word, const char* name) {
      if (void* function = successorsOwn(name)) object.store(word, function);
    });
    return false;
  });
}

LoadWatcher handOverTo(const Build& build) {
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s/../../releases/%s/prefix/lib/libhipx_sdk.so", ownFolder(), build.folder);
  // A copy of hipx stays idle behind one that has this function in itself, so it is pointed elsewhere:
  // at a function of libc's that hipx never diverts.
  const LoadedObject own = ownObject();
  void* const addHook = own.find("hipx_add_hook");
  own.redirect("hipx_add_hook", reinterpret_cast<void*>(getppid));
  void* handle = dlopen(path, RTLD_NOW | RTLD_NODELETE);
  if (handle == nullptr) {
    own.redirect("hipx_add_hook", addHook);
    warn("cannot load the build for HIP %d.%d: %s", build.major, build.minor, dlerror());
    return nullptr;
  }
  void* watcher = dlsym(handle, "__gmon_start__");
  passExportsTo(LoadedObject::containing(watcher), own);
  return reinterpret_cast<LoadWatcher>(watcher);
}

}  // namespace

LoadWatcher handOverToFittingBuild() {
  if (buildCount == 0) readBuilds();
  if (buildCount == 1 || hasAttachedAny() || isInUse()) return nullptr;
  const Build* best = builds;
  int least = kNoFit;
  for (const Build* build = builds; build != builds + buildCount; build++) {
    const int misfit = misfitOf(*build);
    if (misfit < least) best = build;
    least = std::min(least, misfit);
  }
  return best->folder != nullptr ? handOverTo(*best) : nullptr;
}

}  // namespace hipx::attach
