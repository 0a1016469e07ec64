// Refuses allocations of more than 64 MiB, and shows the registers of each of the program's kernels.
#include <cstdio>
#include <cstring>
#include <hipx/hipx.hpp>

static void init() {
  hipx::onEnter<hipx::api::hipMalloc>([](auto& args, auto& call) {
    if (args.size > size_t{64} << 20) call.skip(hipErrorOutOfMemory);
  });

  hipx::onCodeObject([](hipx::CodeObject& code) {
    for (const hipx::CodeKernel& kernel : code.kernels()) {
      if (std::strncmp(kernel.name, "__amd_", 6) == 0) continue;  // HIP's own
      std::fprintf(stderr, "%s: %u VGPRs, %u SGPRs\n", kernel.name, kernel.vgprs, kernel.sgprs);
    }
  });
}

HIPX_TOOL(init);
