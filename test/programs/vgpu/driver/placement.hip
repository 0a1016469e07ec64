// Prints where a kernel finds its arguments, and on which XCC each of its groups runs.
#include <hip/hip_runtime.h>
#include <hsa/hsa_ext_amd.h>

#include "../shader/device_array.h"

namespace {

__global__ void noteArguments(uint64_t* address) {
  *address = reinterpret_cast<uint64_t>(__builtin_amdgcn_kernarg_segment_ptr());
}

__global__ void noteXcc([[maybe_unused]] unsigned* ids) {
#ifdef __gfx942__
  constexpr unsigned kXccId = 20 | 3 << 11;  // the register, and its four low bits
  ids[blockIdx.x] = __builtin_amdgcn_s_getreg(kXccId);
#endif
}

void printOwnerOfArguments() {
  const DeviceArray<uint64_t> address(1);
  noteArguments<<<1, 1>>>(address.data());
  hsa_amd_pointer_info_t info{};
  info.size = sizeof info;
  OK(hsa_amd_pointer_info(reinterpret_cast<void*>(address.read()[0]), &info, nullptr, nullptr, nullptr));
  hsa_device_type_t owner;
  OK(hsa_agent_get_info(info.agentOwner, HSA_AGENT_INFO_DEVICE, &owner));
  puts(owner == HSA_DEVICE_TYPE_GPU ? "device memory" : "host memory");
}

void printXccs() {
  const DeviceArray<unsigned> ids(10);
  noteXcc<<<10, 64>>>(ids.data());
  for (const unsigned id : ids.read()) printf("%u", id);
  puts("");
}

}  // namespace

int main(int argc, char** argv) {
  return runCase(argc, argv, {{"arguments", printOwnerOfArguments}, {"xccs", printXccs}});
}
