#include "trace/description.h"

#include <dirent.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "attach/attach.h"
#include "common/boot_time.h"
#include "common/read_file.h"
#include "gpu/activity/delivery.h"
#include "gpu/devices/driver_nodes.h"

namespace hipx::trace {
namespace {

struct JobPlace {
  long rank = -1;
  long size = -1;
};

long countIn(const char* variable) {
  const char* text = getenv(variable);
  const size_t length = text != nullptr ? strlen(text) : 0;
  const bool isCount = length >= 1 && length <= 9 && strspn(text, "0123456789") == length;
  return isCount ? strtol(text, nullptr, 10) : -1;
}

// Open MPI's, MPICH's, PMIx's and Slurm's. sdk/ts/formats/container/ranks.ts has the same.
JobPlace jobPlace() {
  constexpr const char* kVariables[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                           {"PMI_RANK", "PMI_SIZE"},
                                           {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
                                           {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
  for (const auto& [rank, size] : kVariables) {
    if (countIn(rank) >= 0) return {countIn(rank), countIn(size)};
  }
  return {};
}

std::string hostName() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

std::string quoted(std::string_view text) {
  std::string json = "\"";
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    char escape[8];
    if (code >= ' ' && character != '"' && character != '\\') {
      json += character;
    } else {
      json.append(escape, snprintf(escape, sizeof escape, "\\u%04x", code));
    }
  }
  return json + '"';
}

std::string commandLine() {
  const std::string words = readFile("/proc/self/cmdline");
  std::string list;
  for (size_t at = 0; at < words.size(); at += strlen(&words[at]) + 1)
    list += (at == 0 ? "" : ",") + quoted(&words[at]);
  return '[' + list + ']';
}

bool hasVirtualGpu() {
  return attach::LoadedObject::any(
      [](const attach::LoadedObject& object) { return strstr(object.path(), "libhipx_vgpu.so") != nullptr; });
}

// The kernel driver's own text for each CPU and GPU. A node that this process may not use cannot be read.
std::string agentList() {
  std::string list;
  for (uint32_t node = 0; DIR* folder = opendir(gpu::folderOfNode(node).c_str()); node++) {
    closedir(folder);
    const auto textOf = [&](const char* file) { return readFile(gpu::folderOfNode(node) + file); };
    const std::string properties = textOf("properties");
    if (properties.empty()) continue;
    list += std::string(list.empty() ? "" : ",") + R"({"node":)" + std::to_string(node) + R"(,"name":)" +
            quoted(textOf("name")) + R"(,"properties":)" + quoted(properties + "gpu_id " + textOf("gpu_id")) +
            '}';
  }
  return '[' + list + ']';
}

// Lets a reader put the traces of several hosts on one timeline.
uint64_t unixTimeOfBoot() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() - bootTime();
}

}  // namespace

std::string fileStem() {
  const auto [rank, size] = jobPlace();
  std::string host = hostName();
  const auto isUnsafe = [](unsigned char each) {
    return isalnum(each) == 0 && strchr("_.-", each) == nullptr;
  };
  std::replace_if(host.begin(), host.end(), isUnsafe, '_');
  const std::string job = size >= 0 ? "of" + std::to_string(size) : "";
  return (rank >= 0 ? "rank" + std::to_string(rank) + job + '-' : "") + host + '-' + std::to_string(getpid());
}

std::string describeProcess(std::string_view selection) {
  const long rank = jobPlace().rank;
  return R"({"content":"trace","clock":"CLOCK_BOOTTIME","host":)" + quoted(hostName()) + R"(,"pid":)" +
         std::to_string(getpid()) + (rank >= 0 ? R"(,"rank":)" + std::to_string(rank) : "") +
         R"(,"command":)" + commandLine() + R"(,"virtualGpu":)" + (hasVirtualGpu() ? "true" : "false") +
         R"(,"selection":)" + quoted(selection) + R"(,"started":)" + quoted(std::to_string(bootTime())) +
         R"(,"booted":)" + quoted(std::to_string(unixTimeOfBoot())) + R"(,"agents":)" + agentList() + '}';
}

std::string describeRuntimes() {
  std::string fields;
  for (size_t library = 0; library < attach::libraryCount(); library++) {
    const attach::LoadedObject& object = attach::attachmentOf(static_cast<attach::Library>(library)).object;
    // The file that the links lead to has the whole version in its name.
    char path[PATH_MAX];
    if (object && realpath(object.path(), path) != nullptr)
      fields += (fields.empty() ? "" : ",") + quoted(attach::nameOf(static_cast<attach::Library>(library))) +
                ':' + quoted(path);
  }
  return R"({"runtimes":{)" + fields + "}}";
}

std::string describeGaps(const std::vector<hipx_gap>& gaps) {
  constexpr const char* kKinds[] = {"process", "calls", "deviceWork", "operations", "hooks"};
  std::string list;
  for (const hipx_gap& gap : gaps) {
    list += std::string(list.empty() ? "" : ",") + R"({"kind":)" + quoted(kKinds[gap.kind]) +
            R"(,"reason":)" + quoted(gap.reason) + R"(,"count":)" + std::to_string(gap.count) + '}';
  }
  return R"({"gaps":[)" + list + "]}";
}

std::string describeSignature(const hipx_signature& kernel, uint32_t name) {
  using std::to_string;
  std::string list;
  for (uint32_t i = 0; i < kernel.parameter_count; i++) {
    const hipx_parameter& each = kernel.parameters[i];
    list += std::string(i == 0 ? "" : ",") + R"({"name":)" + quoted(each.name) + R"(,"typeName":)" +
            quoted(each.type_name) + R"(,"type":)" + to_string(each.type) + R"(,"offset":)" +
            to_string(each.offset) + R"(,"size":)" + to_string(each.size) + '}';
  }
  return R"({"id":)" + to_string(kernel.kernel_id) + R"(,"name":)" + to_string(name) + R"(,"parameters":[)" +
         list + "]}";
}

std::string describeFault(const gpu::Fault& fault) {
  using std::to_string;
  std::string fields = R"({"address":)" + quoted(to_string(fault.address)) + R"(,"device":)" +
                       to_string(fault.device) + R"(,"reasons":)" + to_string(fault.reasons);
  if (const auto& nearest = fault.nearest) {
    fields += R"(,"nearest":{"address":)" + quoted(to_string(nearest->address)) + R"(,"size":)" +
              quoted(to_string(nearest->size)) + R"(,"memory":)" +
              to_string(static_cast<int>(nearest->kind)) + R"(,"freed":)" +
              (fault.wasFreed ? "true}" : "false}");
  }
  return fields + '}';
}

}  // namespace hipx::trace
