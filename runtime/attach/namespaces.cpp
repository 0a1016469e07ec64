#include "attach/namespaces.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "attach/loaded_object.h"

namespace hipx::attach {
namespace {

// The loader lists the objects of one namespace, but counts those of all.
bool hasOtherNamespaces() {
  struct Counts {
    uint64_t listed;
    uint64_t loaded;
  } counts{};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* data) {
        auto& sums = *static_cast<Counts*>(data);
        sums = {sums.listed + 1, info->dlpi_adds - info->dlpi_subs};
        return 0;
      },
      &counts);
  return counts.listed != counts.loaded;
}

}  // namespace

void findInOtherNamespaces(const char* namePrefix, void (*found)(const char* path)) {
  FILE* maps = hasOtherNamespaces() ? fopen("/proc/self/maps", "re") : nullptr;
  if (maps == nullptr) return;
  char* line = nullptr;
  for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
    line[strcspn(line, "\n")] = 0;
    const char* path = strchr(line, '/');
    if (path == nullptr || strstr(line, " r-xp ") == nullptr) continue;
    if (strncmp(strrchr(path, '/') + 1, namePrefix, strlen(namePrefix)) != 0) continue;
    const auto* start = reinterpret_cast<const char*>(strtoul(line, nullptr, 16));
    // The mapping is rounded to pages, so its second is the first that surely lies in the segment.
    const auto holdsIt = [&](const LoadedObject& object) { return object.contains(start + kPageBytes); };
    if (!LoadedObject::any(holdsIt)) found(path);
  }
  free(line);
  fclose(maps);
}

}  // namespace hipx::attach
