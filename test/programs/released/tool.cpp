// A tool as users wrote it for the released version. It stays as it is.
#include <atomic>
#include <cstdio>
#include <cstring>
#include <hipx/hipx.hpp>

namespace {

std::atomic<int> devices, codeObjects, packets, records, blocks;
std::atomic<uint64_t> launchCall;

void hookOperations() {
  hipx::onAlloc([](hipx::Alloc& alloc) { std::fprintf(stderr, "tool: allocated %lu\n", alloc.size); });
  hipx::onFree([](hipx::Free& freed) {
    if (freed.allocation) std::fprintf(stderr, "tool: freed %lu\n", freed.allocation->size);
  });
  hipx::onCopy([](hipx::Copy& copy) { std::fprintf(stderr, "tool: copy of %lu\n", copy.size()); });
  hipx::onLaunch("scale", [](hipx::Launch& launch) {
    std::fprintf(stderr, "tool: scale has %zu arguments\n", launch.args.size());
    launchCall = launch.callId;
    launch.grid.x = 4;
    launch.args[1].set(3.0F);
    launch.snapshot([](const hipx::Snapshot& taken) {
      const auto first = [](const void* bytes) { return *static_cast<const float*>(bytes); };
      const auto& values = taken.buffers.at(0);
      std::fprintf(stderr, "tool: %g became %g\n", first(values.before), first(values.after));
    });
  });
}

void countDeviceWork() {
  hipx::onDeviceReady([](hipx::Device&) { devices++; });
  hipx::onCodeObject([](hipx::CodeObject& code) {
    for (const hipx::CodeKernel& kernel : code.kernels()) {
      if (std::strncmp(kernel.name, "scale", 5) == 0) codeObjects++;
    }
  });
  hipx::onPacket([](hipx::Packet& packet) {
    if (packet.dispatch() != nullptr && launchCall != 0 && packet.callId == launchCall) packets++;
  });
  hipx::onActivity([](const hipx::Activity& record) {
    if (record.kind != HIPX_ACTIVITY_KERNEL || record.call_id != launchCall) return;
    records++;
    blocks = static_cast<int>(record.grid[0]);
  });
}

void init() {
  hookOperations();
  countDeviceWork();
  hipx::onEnter<hipx::api::hipMalloc>([](auto& args, auto& call) {
    if (args.size > size_t{64} << 20) call.skip(hipErrorOutOfMemory);
  });
  hipx::onExit<hipx::api::hipFree>([](auto& args, auto&) {
    if (args.ptr == nullptr) return;
    hipx::flushActivity();
    std::fprintf(stderr, "tool: %d device, %d code object with scale, %d packet, %d record of %d blocks\n",
                 devices.load(), codeObjects.load(), packets.load(), records.load(), blocks.load());
  });
}

}  // namespace

HIPX_TOOL(init);
