// Every kernel that is loaded. A record is made when it is first asked for, and then never changes and is
// never freed. Nothing here calls HIP or HSA, so all of it is safe inside the queue interceptor.
#pragma once

#include <hipx/detail/hsa.h>

#include <cstring>
#include <functional>

#include "gpu/elf/kernel_description.h"
#include "gpu/kernels/loaded_code.h"
#include "gpu/kernels/signatures.h"

namespace hipx::gpu {

struct Kernel : KernelDescription {
  uint32_t id = 0;  // counts from 1, and is never used again: each GPU and each load has its own
  hsa_agent_t agent{};
  uint64_t object = 0;  // as in a dispatch packet; another kernel may get it once this one is unloaded
  hsa_executable_t executable{};
  uint32_t codeObjectId = 0;  // as onCodeObject gave it; 0 if that never saw the code object
  bool isHipxOwn = false;     // a replacement or a trap handler
  mutable const Signature* signature = nullptr;  // once signatureOf has made it
};

// HIP copies, fills and waits by kernels of its own.
constexpr std::string_view kHipKernelPrefix = "__amd_rocclr_";

inline bool isHipsOwn(const Kernel* kernel) {
  return kernel != nullptr && kernel->name.size() > kHipKernelPrefix.size() &&
         std::memcmp(kernel->name.data(), kHipKernelPrefix.data(), kHipKernelPrefix.size()) == 0;
}

// Null if no loaded code object has a kernel there. After the first time it takes no lock.
const Kernel* kernelAt(uint64_t object);

// Null if no kernel has had that id.
const Kernel* kernelWithId(uint32_t id);

// The program's kernel of that name (without ".kd"). Of several, it is the one that was loaded last.
const Kernel* findKernel(std::string_view mangledName, hsa_agent_t agent,
                         const std::function<bool(hsa_executable_t)>& isCandidate = nullptr);

// Made once for each kernel, and never freed.
const Signature& signatureOf(const Kernel& kernel);

// What follows is for gpu/code/, which sees the loads. These do call HSA.

// The id of a load that is not the program's: of a replacement or a trap handler.
constexpr uint32_t kHipxOwnCode = UINT32_MAX;

// Takes in whatever is new in the executable, and gives the latest. `id` is 0 if the load was not seen.
LoadedCode noteLoad(hsa_executable_t executable, uint32_t id);
void forgetExecutable(hsa_executable_t executable);

const Kernel* kernelIn(const LoadedCode& code, std::string_view mangledName);

// Takes in what is loaded already.
void trackKernels();

}  // namespace hipx::gpu
