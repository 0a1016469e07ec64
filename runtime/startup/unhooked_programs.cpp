#include "startup/unhooked_programs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "bridge/connection.h"
#include "common/read_file.h"

namespace hipx::startup {
namespace {

struct Inherited {
  bridge::Lifeline* launcher;
  std::string channel;
  std::string trace;
  std::string ownName;
};
const Inherited* inherited = nullptr;

// For a script, with its interpreter: "sh job.sh".
std::string nameOfProcess() {
  const std::string words = readFile("/proc/self/cmdline");
  const std::string first = words.c_str();  // NOLINT(readability-redundant-string-cstr): up to the first 0
  const char* second = words.size() > first.size() ? words.c_str() + first.size() + 1 : "";
  return (*second != 0 && access(second, F_OK) == 0 ? first + ' ' + second : first).substr(0, 150);
}

const char* valueIn(char* const* environment, std::string_view name) {
  for (; environment != nullptr && *environment != nullptr; environment++) {
    const char* entry = *environment;
    if (strncmp(entry, name.data(), name.size()) == 0 && entry[name.size()] == '=')
      return entry + name.size() + 1;
  }
  return nullptr;
}

bool changesIdentity(const char* path) {
  if (geteuid() != getuid() || getegid() != getgid()) return true;
  struct stat status{};
  return stat(path, &status) == 0 && (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
                                      ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()));
}

// What this process has done, or null if the program will find hipx and the launcher.
const char* whyUnhooked(const char* program, char* const* environment) {
  const auto differs = [&](const char* name, const std::string& before) {
    const char* value = valueIn(environment, name);
    return !before.empty() && (value == nullptr || before != value);
  };
  // bin/hipx starts Node without it, and puts it back for the programs that it runs.
  if (valueIn(environment, "HIPX_INHERITED_1") != nullptr) return nullptr;
  const char* preload = valueIn(environment, "LD_PRELOAD");
  if (preload == nullptr) return "removed LD_PRELOAD";
  if (strstr(preload, "libhipx_sdk.so") == nullptr) return "replaced LD_PRELOAD instead of adding to it";
  if (differs(bridge::kChannelVariable, inherited->channel)) return "removed or changed HIPX_CHANNEL";
  if (differs("HIPX_TRACE", inherited->trace)) return "removed or changed HIPX_TRACE";
  if (changesIdentity(program)) return "started it as another user or group, for whom LD_PRELOAD is ignored";
  const bool isShutOut = access(inherited->channel.c_str(), R_OK | W_OK) != 0 && errno == EACCES;
  return isShutOut ? "changed to a user or group that may not open hipx's files" : nullptr;
}

}  // namespace

bool noteLaunchersVariables() {
  const char* channel = secure_getenv(bridge::kChannelVariable);
  const char* trace = getenv("HIPX_TRACE");
  // Mapped now, as the process may lose the right to open it.
  bridge::Lifeline* launcher = channel != nullptr ? bridge::lifeline() : nullptr;
  if (launcher != nullptr)
    inherited = new Inherited{launcher, channel, trace != nullptr ? trace : "", nameOfProcess()};
  return launcher != nullptr;
}

void checkProgram(const char* program, bool isSearched, char* const* environment) {
  const char* why = inherited != nullptr ? whyUnhooked(program, environment) : nullptr;
  if (why == nullptr) return;
  char folder[kGapReasonBytes] = "";
  const bool isRelative = program[0] != '/' && (!isSearched || strchr(program, '/') != nullptr);
  if (isRelative && getcwd(folder, sizeof folder) == nullptr) folder[0] = 0;
  char reason[3 * kGapReasonBytes];
  snprintf(reason, sizeof reason, "%s %s\t%s%s%s", inherited->ownName.c_str(), why, folder,
           *folder != 0 ? "/" : "", program);
  inherited->launcher->unhookedPrograms.add(HIPX_GAP_PROCESS, 0, reason, 1);
}

}  // namespace hipx::startup
