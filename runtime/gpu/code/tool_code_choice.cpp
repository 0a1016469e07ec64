#include "gpu/code/tool_code.h"

#include <algorithm>
#include <functional>
#include <hipx/generated/api.hpp>
#include <set>

#include "common/messages.h"
#include "common/text.h"
#include "gpu/elf/damage.h"
#include "gpu/elf/kernel_symbols.h"
#include "gpu/elf/kernel_table.h"
#include "gpu/elf/target.h"
#include "gpu/kernels/kernel_names.h"
#include "hooks/function.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using elf::Image;
using hooks::real;

std::vector<std::string> targetsOf(hsa_agent_t agent) {
  std::vector<std::string> targets;
  const auto add = [](hsa_isa_t isa, void* out) {
    uint32_t length = 0;
    real<api::hsa_isa_get_info_alt>()(isa, HSA_ISA_INFO_NAME_LENGTH, &length);
    std::string name(length + 1, '\0');
    real<api::hsa_isa_get_info_alt>()(isa, HSA_ISA_INFO_NAME, name.data());
    static_cast<std::vector<std::string>*>(out)->emplace_back(elf::targetIn(name.c_str()));
    return HSA_STATUS_SUCCESS;
  };
  real<api::hsa_agent_iterate_isas>()(agent, add, &targets);
  return targets;
}

std::vector<std::string_view> entriesOf(std::string_view code) {
  constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
  struct Entry {
    uint64_t offset, size, nameSize;
  };
  if (!startsWith(code, kBundleMagic)) return {code};
  std::vector<std::string_view> entries;
  uint64_t at = kBundleMagic.size() + sizeof(uint64_t);
  for (auto left = elf::readAt<uint64_t>(code, kBundleMagic.size()); left > 0 && at < code.size(); left--) {
    const auto entry = elf::readAt<Entry>(code, at);
    if (entry.offset <= code.size()) entries.push_back(code.substr(entry.offset, entry.size));
    at += sizeof entry + std::min<uint64_t>(entry.nameSize, code.size());
  }
  return entries;
}

// A GPU runs the code of its family's generic target too, but HIP prefers that for the processor itself.
bool isGeneric(std::string_view code) {
  return elf::targetOf(Image(code, Image::Layout::File)).find("-generic") != std::string::npos;
}

void append(std::string& list, std::string_view item) { list.append(list.empty() ? "" : ", ").append(item); }

struct Candidate {
  std::string_view code;
  std::string mangledName;
};

std::string namesOf(const std::vector<Candidate>& kernels) {
  constexpr size_t kMostNamed = 8;
  std::string names;
  for (size_t i = 0; i < kernels.size() && i <= kMostNamed; i++) {
    append(names, i < kMostNamed ? demangleKernel(kernels[i].mangledName) : "...");
  }
  return names.empty() ? "none" : names;
}

std::vector<Candidate> named(const std::vector<Candidate>& kernels, std::string_view name) {
  std::vector<Candidate> found;
  for (const Candidate& kernel : kernels) {
    if (kernel.mangledName == name) return {kernel};
    if (isNamed(kernel.mangledName, demangleKernel(kernel.mangledName), name)) found.push_back(kernel);
  }
  return found;
}

}  // namespace

std::vector<std::string_view> codeObjectsFor(hsa_agent_t agent, std::string_view code) {
  const hooks::HiddenCalls hidden;
  const std::vector<std::string> own = targetsOf(agent);
  std::vector<std::string_view> suitable;
  std::string others;
  for (const std::string_view entry : entriesOf(code)) {
    const Image image(entry, Image::Layout::File);
    if (!image.isGpuCode()) continue;
    if (image.header().e_type != ET_DYN) {
      fail("the code is not linked; link it with `ld.lld -shared`");
      return {};
    }
    // ROCr goes by the header. The metadata also names processors that are newer than hipx.
    std::string target = elf::targetInHeader(image.header());
    if (target.empty()) target = elf::targetOf(image);
    const auto canRun = [&](const std::string& gpu) { return elf::runsOn(target, gpu); };
    if (!target.empty() && std::none_of(own.begin(), own.end(), canRun)) {
      append(others, target);
    } else if (const std::string damage = elf::damageIn(entry); !damage.empty()) {
      fail("the code object is damaged: %s", damage.c_str());
      return {};
    } else {
      suitable.push_back(entry);
    }
  }
  std::stable_partition(suitable.begin(), suitable.end(), std::not_fn(isGeneric));
  if (!suitable.empty()) return suitable;
  if (!others.empty()) {
    fail("the code is for %s, and the GPU is %s", others.c_str(), own.empty() ? "unknown" : own[0].c_str());
  } else if (startsWith(code, "CCOB")) {
    fail("the code is a compressed bundle; `hipx dump` unpacks it");
  } else {
    fail("the code is no GPU code object, and no bundle that holds one");
  }
  return {};
}

std::optional<ToolKernel> chooseKernel(hsa_agent_t agent, std::string_view code, const char* name,
                                       const KernelDescription* original) {
  const std::vector<std::string_view> objects = codeObjectsFor(agent, code);
  if (objects.empty()) return {};
  std::vector<Candidate> all;
  std::set<std::string_view> seen;
  for (const std::string_view object : objects) {
    const bool isSecondChoice = isGeneric(object);
    const elf::KernelTable table(Image(object, Image::Layout::File));
    for (const auto& entry : table.entries()) {
      if (seen.insert(entry.mangledName).second || !isSecondChoice)
        all.push_back({object, std::string(entry.mangledName)});
    }
  }

  std::string wanted = name != nullptr ? name : "";
  std::vector<Candidate> found =
      name != nullptr || original == nullptr ? std::vector<Candidate>() : named(all, original->mangledName);
  if (wanted.empty() && original != nullptr) wanted = splitName(original->name).instance;
  if (found.empty()) found = wanted.empty() ? all : named(all, wanted);
  if (found.empty() && name == nullptr && all.size() == 1) found = all;
  if (found.size() != 1) {
    fail("the code has %s kernel%s%s; it has %s", found.empty() ? "no" : "more than one",
         wanted.empty() ? "" : " named ", wanted.c_str(), namesOf(found.empty() ? all : found).c_str());
    return {};
  }
  elf::KernelTable table(Image(found[0].code, Image::Layout::File));
  return ToolKernel{std::make_shared<std::string>(found[0].code),
                    table.describe(*table.named(found[0].mangledName))};
}

}  // namespace hipx::gpu
