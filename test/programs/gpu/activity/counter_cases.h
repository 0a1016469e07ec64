#pragma once

#include <thread>

#include "collector.h"

inline Counters countLargeLaunch(Collector& collector) {
  empty<<<dim3(32, 32), dim3(32, 32)>>>();
  return collector.take().at(0).counters;
}

inline int changesTheSet(char**) {
  Collector collector;
  const Counters wavesAlone{{"SQ_WAVES", 16384}};
  CHECK(hipx::counters::select({"SQ_WAVES"}));
  CHECK(countLargeLaunch(collector) == wavesAlone);
  CHECK(hipx::counters::select({}));
  CHECK(countLargeLaunch(collector).empty());
  CHECK(hipx::counters::select({"SQ_WAVES", "SQ_INSTS_VALU"}));
  Counters both = countLargeLaunch(collector);
  CHECK(both.size() == 2 && both["SQ_WAVES"] == 16384 && both.count("SQ_INSTS_VALU") == 1);
  CHECK(hipx::counters::select({"SQ_WAVES"}));
  CHECK(countLargeLaunch(collector) == wavesAlone);
  return 0;
}

// Prints why each argument, a list of names, is refused.
inline int keepsTheOldSet(char** arguments) {
  Collector collector;
  CHECK(hipx::counters::select({"SQ_WAVES"}));
  for (; *arguments != nullptr; arguments++) {
    const auto selection = hipx::counters::select({*arguments});
    CHECK(!selection);
    puts(selection.error.c_str());
  }
  CHECK(!hipx::counters::select({"SQ_INSTS_VALU"}, "("));
  CHECK((countLargeLaunch(collector) == Counters{{"SQ_WAVES", 16384}}));
  return 0;
}

inline void launchKnownCounts(const char* path) {
  hipModule_t module = nullptr;
  hipFunction_t kernel = nullptr;
  OK(hipModuleLoad(&module, path));
  OK(hipModuleGetFunction(&kernel, module, "known"));
  OK(hipModuleLaunchKernel(kernel, 100, 1, 1, 64, 1, 1, 0, nullptr, nullptr, nullptr));
}

// Takes the counters' names, and perhaps the code of known_counts.s to run.
inline int printsCounters(char** arguments) {
  Collector collector;
  const auto selection = hipx::counters::select({arguments[0]});
  if (!selection) return puts(selection.error.c_str()), 1;
  if (arguments[1] != nullptr) {
    launchKnownCounts(arguments[1]);
  } else {
    launchWaves(10);
  }
  const Counters counters = collector.take().at(0).counters;
  for (const auto& [name, value] : counters) printf("%s %g\n", name.c_str(), value);
  return 0;
}

// Each launch selects in its hook, by its own size, while other threads and GPUs do the same.
inline int selectsInLaunchHooks(char**) {
  constexpr unsigned kThreads = 4;
  constexpr unsigned kLaunches = 60;
  const std::vector<std::string> sets[] = {{}, {"SQ_WAVES"}, {"SQ_INSTS_SALU", "SQ_WAVES"}};
  Collector collector;
  int devices = 0;
  OK(hipGetDeviceCount(&devices));
  hipx::onEnter<hipx::api::hipLaunchKernel>(
      [&](auto& args) { CHECK(hipx::counters::select(sets[args.numBlocks.x % 3])); });
  std::vector<std::thread> threads;
  for (unsigned thread = 0; thread < kThreads; thread++) {
    threads.emplace_back([=] {
      OK(hipSetDevice(static_cast<int>(thread) % devices));
      const hipStream_t stream = newStream();
      for (unsigned i = 0; i < kLaunches; i++) launchWaves(1 + thread * kLaunches + i, stream);
    });
  }
  for (std::thread& thread : threads) thread.join();

  std::vector<Kernel> kernels = collector.take();
  CHECK(kernels.size() == kThreads * kLaunches);
  for (Kernel& kernel : kernels) {
    CHECK(kernel.record.device == static_cast<int>((kernel.waves() - 1) / kLaunches) % devices);
    CHECK(kernel.counters.size() == sets[kernel.waves() % 3].size());
    CHECK(kernel.counters.empty() || kernel.counters["SQ_WAVES"] == kernel.waves());
    CHECK((kernel.record.flags & HIPX_ACTIVITY_COUNTERS_SHARED) == 0);
  }
  return 0;
}

inline int selectsInOnLaunch(char**) {
  Collector collector;
  hipx::onLaunch("increment",
                 [](hipx::Launch&) { CHECK(hipx::counters::select({"SQ_WAVES"}, "^[\\di]ncrement$")); });
  launchWaves(3);
  increment<<<5, 64>>>(onDevice<int>());
  const std::vector<Kernel> kernels = collector.take();
  CHECK(kernels.size() == 2 && kernels[0].counters.empty());
  CHECK((kernels[1].counters == Counters{{"SQ_WAVES", 5}}));
  return 0;
}

// The kernel that is submitted first can start only after the second has ended.
inline int grantsInOrderOfReadiness(char**) {
  Collector collector;
  const hipStream_t first = newStream();
  const hipStream_t second = newStream();
  CHECK(hipx::counters::select({"SQ_WAVES"}));
  hsa_barrier_and_packet_t wait{};
  wait.header = HSA_PACKET_TYPE_BARRIER_AND;
  CHECK(hsa_signal_create(1, 0, nullptr, &wait.dep_signal[0]) == HSA_STATUS_SUCCESS);
  const hipx::Handle holdBack = hipx::onPacket([&](hipx::Packet& packet) {
    if (packet.dispatch() != nullptr) packet.addBefore(wait);
  });
  launchWaves(1, first);
  holdBack.remove();
  launchWaves(2, second);
  OK(hipStreamSynchronize(second));
  hsa_signal_store_screlease(wait.dep_signal[0], 0);

  std::vector<Kernel> kernels = collector.take();
  CHECK(kernels.size() == 2 && kernels[0].counters["SQ_WAVES"] == 2 && kernels[1].counters["SQ_WAVES"] == 1);
  return 0;
}

// A backlog that outgrows the queue once each dispatch has its counter packets around it.
inline int countsALongBacklog(char**) {
  constexpr unsigned kLaunches = 3000;
  Collector collector;
  CHECK(hipx::counters::select({"SQ_WAVES"}));
  for (unsigned i = 0; i < kLaunches; i++) launchWaves(1 + i % 5);
  std::vector<Kernel> kernels = collector.take();
  CHECK(kernels.size() == kLaunches);
  for (unsigned i = 0; i < kLaunches; i++) CHECK(kernels[i].counters["SQ_WAVES"] == 1 + i % 5);
  return 0;
}

inline int countsGraphKernels(char**) {
  Collector collector;
  const hipStream_t stream = newStream();
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (unsigned waves = 1; waves <= 3; waves++) launchWaves(waves, stream);
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  CHECK(hipx::counters::select({"SQ_WAVES"}));
  OK(hipGraphLaunch(executable, stream));
  std::vector<Kernel> kernels = collector.take();
  CHECK(kernels.size() == 3);
  for (Kernel& kernel : kernels) CHECK(kernel.counters["SQ_WAVES"] == kernel.waves());
  return 0;
}

inline int overlapsOnceStopped(char**) {
  Collector collector;
  CHECK(hipx::counters::select({"SQ_WAVES"}) && hipx::counters::select({}));
  int* flag = pinned<int>();
  // Were they still to take turns, the first would never end.
  awaitFlag<<<1, 1, 0, newStream()>>>(flag);
  increment<<<1, 1, 0, newStream()>>>(flag);
  CHECK(collector.take().size() == 2);
  return 0;
}
