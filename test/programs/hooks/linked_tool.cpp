// A tool that a program links, either as one of its objects or as a library.
#include <cstdio>
#include <hipx/hipx.hpp>

static void start() {
  hipx::onEnter<hipx::api::__hipRegisterFatBinary>([](auto&) { puts("fat binary"); });
  hipx::onEnter<hipx::api::hipLaunchKernel>([](auto& args) { args.numBlocks.x /= 2; });
}
HIPX_TOOL(start);

static auto refuse = hipx::onEnter<hipx::api::hipMalloc>([](auto& args, auto& call) {
  if (args.size > 1 << 20) call.skip(hipErrorOutOfMemory);
});
