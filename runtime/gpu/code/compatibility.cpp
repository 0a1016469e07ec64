#include "gpu/code/compatibility.h"

#include <cstring>
#include <hipx/generated/api.hpp>

#include "common/messages.h"
#include "gpu/code/kernargs.h"
#include "gpu/kernels/kernel_names.h"
#include "hooks/function.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using hooks::real;
using std::to_string;

std::string describe(const KernelArgument& argument) {
  const std::string what =
      argument.isPointer() ? "a pointer" : to_string(argument.size) + " bytes (" + argument.kind + ")";
  return what + " at offset " + to_string(argument.offset);
}

// "(float*, int)", since const makes no difference to the bytes. Empty for a name that is not mangled.
std::string parameterTypes(const std::string& name) {
  std::string types = "(" + splitName(name).parameters + ")";
  for (const std::string_view qualifier : {" const", " volatile", " restrict"}) {
    for (size_t at = types.find(qualifier); at != std::string::npos; at = types.find(qualifier, at + 1)) {
      if (std::strchr(" *&,)>", types[at + qualifier.size()]) != nullptr) types.erase(at--, qualifier.size());
    }
  }
  return types == "()" ? "" : types;
}

std::string differenceInArguments(const KernelDescription& original, const KernelDescription& replacement) {
  if (!original.hasMetadata || !replacement.hasMetadata) {
    if (original.kernargSize == 0 || replacement.kernargSize <= original.kernargSize) return "";
    return "takes " + to_string(replacement.kernargSize) + " bytes of arguments, not " +
           to_string(original.kernargSize);
  }
  if (replacement.arguments.size() != original.arguments.size()) {
    return "takes " + to_string(replacement.arguments.size()) + " arguments, not " +
           to_string(original.arguments.size());
  }
  for (size_t i = 0; i < original.arguments.size(); i++) {
    const std::string before = describe(original.arguments[i]);
    const std::string after = describe(replacement.arguments[i]);
    if (before != after) return "takes " + after + " as argument " + to_string(i) + ", not " + before;
  }
  const std::string before = parameterTypes(original.name);
  const std::string after = parameterTypes(replacement.name);
  if (!before.empty() && !after.empty() && before != after)
    return "takes the arguments " + after + ", not " + before;

  for (const KernelArgument& hidden : replacement.hiddenArguments) {
    if (original.hiddenArgument(hidden.kind) != nullptr || canWorkOut(hidden.kind)) continue;
    const bool isForHostCalls =
        hidden.kind == "hidden_hostcall_buffer" || hidden.kind == "hidden_printf_buffer";
    return "needs the argument " + hidden.kind +
           (isForHostCalls ? " (for printf, assert, malloc or -O0)" : "") +
           ", which the runtime does not set up for the original";
  }
  return "";
}

std::string obstacle(const KernelDescription& original, const KernelDescription& replacement,
                     uint32_t ldsLimit) {
  if (replacement.waveSize != original.waveSize) {
    return "has waves of " + to_string(replacement.waveSize) + ", not " + to_string(original.waveSize);
  }
  if (replacement.ldsSize > ldsLimit) {
    return "needs " + to_string(replacement.ldsSize) + " bytes of LDS, and the GPU has " +
           to_string(ldsLimit);
  }
  return differenceInArguments(original, replacement);
}

}  // namespace

uint32_t ldsLimitOf(hsa_agent_t agent) {
  const hooks::HiddenCalls hidden;
  size_t limit = size_t{64} << 10;
  const auto consider = [](hsa_region_t region, void* out) {
    hsa_region_segment_t segment{};
    real<api::hsa_region_get_info>()(region, HSA_REGION_INFO_SEGMENT, &segment);
    if (segment == HSA_REGION_SEGMENT_GROUP)
      real<api::hsa_region_get_info>()(region, HSA_REGION_INFO_SIZE, out);
    return HSA_STATUS_SUCCESS;
  };
  real<api::hsa_agent_iterate_regions>()(agent, consider, &limit);
  return limit;
}

bool canReplace(const KernelDescription& original, const KernelDescription& replacement, hsa_agent_t agent) {
  const std::string problem = obstacle(original, replacement, ldsLimitOf(agent));
  if (!problem.empty()) fail("the new %.600s %s", replacement.name.c_str(), problem.c_str());
  return problem.empty();
}

}  // namespace hipx::gpu
