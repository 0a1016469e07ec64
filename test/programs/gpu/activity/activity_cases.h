#pragma once

#include <hip/hip_ext.h>
#include <unistd.h>

#include <atomic>
#include <stdexcept>

#include "collector.h"

// More than a queue holds.
inline int flood(char**) {
  constexpr int kLaunches = 20000;
  Collector collector;
  int* count = pinned<int>();
  for (int i = 0; i < kLaunches; i++) increment<<<1, 1>>>(count);
  const std::vector<Kernel> kernels = collector.take();
  CHECK(kernels.size() == kLaunches && *count == kLaunches);
  for (size_t i = 1; i < kernels.size(); i++)
    CHECK(kernels[i].record.call_id > kernels[i - 1].record.call_id);
  return 0;
}

inline int countsWhatIsMissing(char**) {
  Collector collector;
  int* flag = pinned<int>();
  launchWaves(1);
  CHECK(collector.take().size() == 1);
  awaitFlag<<<1, 1>>>(flag);
  launchWaves(1);
  CHECK(hipx::flushActivity(std::chrono::milliseconds(50)) == 2);
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  CHECK(collector.take().size() == 2);
  return 0;
}

// Its hook needs 8 s in all, most of them after main has returned.
inline int isSlowAtExit(char** arguments) {
  constexpr int kLaunches = 400;
  static const auto take = [](const hipx::Activity& work) {
    static int kernels = 0;
    usleep(20'000);
    if (strcmp(work.name, "empty()") == 0 && ++kernels == kLaunches) printf("all %d\n", kernels);
  };
  if (strcmp(arguments[0], "hook") == 0) {
    hipx::onActivity(take);
  } else {
    hipx::TracerOptions options;
    options.onActivity = [](const hipx::ActivityBatch& batch) {
      for (const hipx::Activity& work : batch) take(work);
    };
    CHECK((new hipx::Tracer())->start(options));
  }
  for (int i = 0; i < kLaunches; i++) launchWaves(1);
  return 0;
}

inline int hangsAtExit(char**) {
  launchWaves(1);
  OK(hipDeviceSynchronize());
  hipx::onActivity([](const hipx::Activity&) { pause(); });
  for (int i = 0; i < 3; i++) launchWaves(1);
  return 7;
}

inline int nestsAnnotations(char**) {
  Collector collector;
  {
    const hipx::Annotation step("step");
    {
      const hipx::Annotation layer("layer");
      launchWaves(1);
    }
    launchWaves(1);
  }
  launchWaves(1);
  const std::vector<Kernel> kernels = collector.take();
  CHECK(kernels.size() == 3 && kernels[0].annotation == "step::layer");
  CHECK(kernels[1].annotation == "step" && kernels[2].annotation.empty());
  return 0;
}

inline int keepsEventTimes(char**) {
  Collector collector;
  hipEvent_t start = nullptr;
  hipEvent_t stop = nullptr;
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&stop));
  hipExtLaunchKernelGGL(busy, dim3(1), dim3(64), 0, nullptr, start, stop, 0, onDevice<float>(), 200000);
  OK(hipEventSynchronize(stop));
  float milliseconds = 0;
  OK(hipEventElapsedTime(&milliseconds, start, stop));
  const hipx_activity record = collector.take().at(0).record;
  CHECK(milliseconds * 1e6 > 0.9 * static_cast<double>(record.end - record.start));
  return 0;
}

inline int seesCooperativeLaunches(char**) {
  Collector collector;
  int* count = pinned<int>();
  void* arguments[] = {&count};
  for (int i = 0; i < 2; i++) {
    OK(hipLaunchCooperativeKernel(reinterpret_cast<void*>(increment), dim3(2), dim3(64), arguments, 0,
                                  nullptr));
  }
  OK(hipDeviceSynchronize());
  const std::vector<Kernel> kernels = collector.take();
  CHECK(*count == 256 && kernels.size() == 2 && kernels[1].waves() == 2 && kernels[1].record.call_id != 0);
  return 0;
}

inline int hidesWorkOfHooks(char**) {
  Collector collector;
  hipx::onExit<hipx::api::hipLaunchKernel>([](auto&) { launchWaves(9); });
  launchWaves(1);
  const std::vector<Kernel> kernels = collector.take();
  CHECK(kernels.size() == 1 && kernels[0].waves() == 1);
  return 0;
}

inline int rewritesAndAddsPackets(char**) {
  int* count = pinned<int>();
  const auto countAfterLaunch = [&] {
    *count = 0;
    increment<<<1, 4>>>(count);
    OK(hipDeviceSynchronize());
    return *count;
  };
  hipx::Handle handle = hipx::onPacket([](hipx::Packet& packet) {
    hsa_kernel_dispatch_packet_t* dispatch = packet.dispatch();
    if (dispatch == nullptr) return;
    CHECK(packet.callId != 0 && packet.device == 0);
    hsa_kernel_dispatch_packet_t again = *dispatch;
    again.completion_signal = {};
    CHECK(packet.addBefore(again) && packet.addAfter(again));
    dispatch->grid_size_x *= 10;
  });
  CHECK(countAfterLaunch() == 4 + 40 + 4);
  handle.remove();
  CHECK(countAfterLaunch() == 4);

  handle = hipx::onPacket([](hipx::Packet& packet) {
    if (packet.dispatch() == nullptr) return;
    packet.dispatch()->grid_size_x = 400;
    packet.addBefore(*packet.dispatch());
    throw std::runtime_error("changed my mind");
  });
  CHECK(countAfterLaunch() == 4);
  return 0;
}
