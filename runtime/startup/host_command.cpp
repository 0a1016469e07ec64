#include "startup/host_command.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "attach/table_file.h"
#include "common/messages.h"
#include "common/text.h"
#include "startup/tool_list.h"

namespace hipx::startup {
namespace {

// These would put hipx, or what else is meant for the program, into Node and whatever a tool starts.
constexpr std::string_view kWithheldVariables[] = {"LD_PRELOAD", "LD_AUDIT", "HSA_TOOLS_LIB", "HIPX_TOOLS"};

// The folder that holds this library's lib/.
std::string ownPrefix() {
  const std::string folder = attach::ownFolder();
  return folder.substr(0, folder.rfind('/'));
}

std::string findCommand(const std::string& prefix) {
  const char* path = getenv("PATH");
  for (const std::string& folder :
       split(prefix + "/bin" + (path != nullptr ? ':' + std::string(path) : ""), ':')) {
    std::string command = fromStartDirectory(folder) + "/hipx";
    char resolved[PATH_MAX];
    const bool isFolder = realpath((command + '/').c_str(), resolved) != nullptr;
    if (!isFolder && access(command.c_str(), X_OK) == 0) return command;
  }
  return {};
}

std::vector<std::string> hostEnvironment() {
  std::vector<std::string> kept;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; entry++) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (std::count(std::begin(kWithheldVariables), std::end(kWithheldVariables), name) == 0) {
      kept.emplace_back(text);
    }
  }
  return kept;
}

}  // namespace

std::optional<UnseenProcess> hostProcess() {
  const std::string prefix = ownPrefix();
  const std::string command = findCommand(prefix);
  if (command.empty()) {
    warn(
        "process %d runs without TypeScript hooks: they need the hipx command, which is neither in %s/bin "
        "nor on PATH",
        getpid(), prefix.c_str());
    return std::nullopt;
  }
  UnseenProcess process{{command, "host", "--prefix", prefix, "--"}, hostEnvironment(), startDirectory(), -1};
  for (const NamedTool& tool : namedTools()) process.command.push_back(tool.path);
  return process;
}

}  // namespace hipx::startup
