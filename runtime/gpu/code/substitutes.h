// Kernels that run in the place of others. The dispatch packet is rewritten, which serves graphs and plain
// HSA programs too, and can give the new kernel more LDS and scratch than the runtime knows of.
#pragma once

#include "gpu/code/tool_code.h"

namespace hipx::gpu {

struct AwaitedDispatch;

// Lasts as long as the executable of the kernel that it replaces.
struct Substitute;

// Puts "cannot replace NAME: " before hipx_error, and returns -1.
int failToReplace(std::string_view name);

// The kernel of `code` that can replace `original`. If there is none, hipx_error says why.
std::optional<ToolKernel> chooseSubstitute(const KernelDescription& original, hsa_agent_t agent,
                                           std::string_view code, const char* name);

// For every launch from now on. False if the code cannot be loaded.
bool substituteAlways(const Kernel& original, const ToolKernel& replacement);

// A code object was swapped, so the program launches `loaded` where it means `expected`.
void noteSwapped(const KernelDescription& expected, const Kernel& loaded);

// For single launches. The same code is loaded only once. Null if it is refused.
std::shared_ptr<const Substitute> prepareSubstitute(const Kernel& original, std::string_view code,
                                                    const char* name);

// The kernel itself, or what replaces it at every launch.
const Kernel& kernelThatRuns(const Kernel& launched);

// From now on, a kernel that is dispatched without HIP is a gap.
void noteUninstrumentedDispatches();

// `copy` is that kernel with probes. It runs at each launch for which nothing else is asked.
bool installInstrumented(const Kernel& launched, const ToolKernel& copy);

// Changes nothing, so that a launch which asks for it runs without instrumentation.
std::shared_ptr<const Substitute> uninstrumented(const Kernel& launched);

// For that dispatch alone, which may come after its call has returned.
void substituteOnce(AwaitedDispatch dispatch, std::shared_ptr<const Substitute> substitute);

// The call has failed, so its dispatches will not come.
void withdrawSubstitutesOf(uint64_t callId);

void forgetSubstitutesIn(hsa_executable_t executable);

}  // namespace hipx::gpu
