#include "startup/tools.h"

#include <dlfcn.h>

#include <cstring>
#include <set>
#include <string>

#include "attach/loaded_object.h"
#include "bridge/connection.h"
#include "bridge/subscriptions.h"
#include "common/gaps.h"
#include "common/immortal.h"
#include "hooks/handles.h"
#include "hooks/registry_lock.h"
#include "startup/start_gate.h"
#include "startup/tool_list.h"

namespace hipx::startup {
namespace {

using Init = void (*)();

// Those of one library, or of all.
std::vector<Init> findLinkedTools(const char* path = nullptr) {
  std::vector<Init> found;
  attach::LoadedObject::any([&](const attach::LoadedObject& object) {
    if (path != nullptr && strcmp(object.path(), path) != 0) return false;
    object.forEachNote([&](uint32_t type, const char* name, const char* description) {
      if (type != HIPX_NOTE_TOOL || strncmp(name, HIPX_NOTE_NAME, sizeof HIPX_NOTE_NAME) != 0) return;
      int32_t distance = 0;
      std::memcpy(&distance, description, sizeof distance);
      found.push_back(reinterpret_cast<Init>(const_cast<char*>(description + distance)));
    });
    return false;
  });
  return found;
}

void runLinkedTools() {
  for (const Init init : findLinkedTools()) {
    {
      // Opening the tool's library also runs those of its constructors that are still to come.
      const NeedsLoaderLock marker;
      hooks::keepLoaded(reinterpret_cast<void*>(init));
    }
    hipx_run_tool(init);
  }
}

void loadLibrary(const std::string& path, bool isAgain) {
  const uint32_t exceptionsBefore = hooks::caughtExceptionCount();
  if (isAgain) {
    for (const Init init : findLinkedTools(path.c_str())) init();
  }
  if (dlopen(path.c_str(), RTLD_NOW | RTLD_NODELETE) == nullptr) {
    reportGap(HIPX_GAP_HOOKS, "cannot load a tool: %s", dlerror());
  } else if (hooks::caughtExceptionCount() == exceptionsBefore) {
    return;
  }
  if (bridge::Lifeline* host = bridge::lifeline()) host->hasToolFailed = 1;
}

template <class LoadLibrary>
void loadInOrder(const std::vector<NamedTool>& tools, LoadLibrary load) {
  uint32_t position = 0;
  for (const NamedTool& tool : tools) {
    tool.isScript ? bridge::subscribeToolsUpTo(position) : load(tool.path);
    position++;
  }
  bridge::followSubscriptions();
}

}  // namespace

void loadTools() {
  runLinkedTools();
  loadInOrder(namedTools(), [](const std::string& path) {
    const NeedsLoaderLock marker;
    loadLibrary(path, false);
  });
}

void loadAttachedTools(const std::vector<NamedTool>& tools) {
  struct Loaded : std::set<std::string> {};
  loadInOrder(tools,
              [](const std::string& path) { loadLibrary(path, !immortal<Loaded>().insert(path).second); });
}

}  // namespace hipx::startup

void hipx_run_tool(void (*init)()) {
  struct AlreadyRun : std::set<void (*)()> {};
  {
    const hipx::hooks::RegistryLock lock;
    if (!hipx::immortal<AlreadyRun>().insert(init).second) return;
  }
  init();
}
