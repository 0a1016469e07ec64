// Device work: traced from outside, or by hipx::Tracer.
#include <hip/hip_runtime.h>

#include <atomic>
#include <hipx/hipx.hpp>
#include <thread>
#include <vector>

#include "common.h"

using namespace std::chrono_literals;

__global__ void add(int* total, int amount) { atomicAdd(total, amount); }

__global__ void awaitFlag(int* flag) {
  while (__hip_atomic_load(flag, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM) == 0) {
  }
}

namespace {

int* newTotal() {
  int* total = nullptr;
  OK(hipMalloc(&total, sizeof(int)));
  OK(hipMemset(total, 0, sizeof(int)));
  return total;
}

int valueOf(const int* total) {
  int value = 0;
  OK(hipMemcpy(&value, total, sizeof value, hipMemcpyDeviceToHost));
  return value;
}

int* newFlag() {
  int* flag = nullptr;
  OK(hipHostMalloc(&flag, sizeof(int), hipHostMallocCoherent));
  *flag = 0;
  return flag;
}

void raise(int* flag) { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); }

hipStream_t newStream() {
  hipStream_t stream = nullptr;
  OK(hipStreamCreate(&stream));
  return stream;
}

void basic(int) {
  int* total = newTotal();
  const hipStream_t stream = newStream();
  roctxRangePushA("step");
  add<<<dim3(3, 2), 64, 128, stream>>>(total, 1);
  add<<<1, 32>>>(total, 1);
  roctxRangePop();
  roctxMarkA("launched");
  OK(hipDeviceSynchronize());
  CHECK(valueOf(total) == 6 * 64 + 32);
  OK(hipFree(total));
}

// More streams than HIP has queues. A kernel's block size says which thread launched it.
void threads(int launches) {
  int* total = newTotal();
  std::vector<std::thread> all;
  for (int index = 1; index <= 8; index++) {
    all.emplace_back([=] {
      const hipStream_t stream = newStream();
      const hipx::Annotation outer("worker " + std::to_string(index));
      for (int launch = 1; launch <= launches; launch++) {
        const hipx::Annotation inner(std::to_string(launch));
        add<<<launch, index, 0, stream>>>(total, 1);
      }
      OK(hipStreamSynchronize(stream));
    });
  }
  for (std::thread& thread : all) thread.join();
  CHECK(valueOf(total) == 36 * launches * (launches + 1) / 2);
}

void graph(int replays) {
  int* total = newTotal();
  const hipStream_t stream = newStream();
  hipGraph_t captured = nullptr;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int i = 1; i <= 8; i++) add<<<1, i, 0, stream>>>(total, 1);
  OK(hipStreamEndCapture(stream, &captured));
  hipGraphExec_t executable = nullptr;
  OK(hipGraphInstantiate(&executable, captured, nullptr, nullptr, 0));
  for (int i = 0; i < replays; i++) OK(hipGraphLaunch(executable, stream));
  OK(hipStreamSynchronize(stream));
  CHECK(valueOf(total) == 36 * replays);
}

// Each copy has a size of its own, by which the test knows it.
void copies(int) {
  constexpr size_t kBytes = 1 << 16;
  std::vector<char> pageable(kBytes, 5);
  std::vector<char> back(kBytes);
  char *pinned = nullptr, *first = nullptr, *second = nullptr;
  OK(hipHostMalloc(&pinned, kBytes));
  OK(hipMalloc(&first, kBytes));
  OK(hipMalloc(&second, kBytes));
  const hipStream_t one = newStream(), other = newStream();
  OK(hipMemcpy(first, pageable.data(), 6000, hipMemcpyDefault));
  OK(hipMemcpyAsync(second, first, 5000, hipMemcpyDefault, one));
  OK(hipMemcpyAsync(pinned, second, 4000, hipMemcpyDefault, one));
  OK(hipStreamSynchronize(one));
  OK(hipMemsetAsync(first, 0, 3500, other));
  OK(hipMemcpyAsync(first, pinned, 3000, hipMemcpyHostToDevice, other));
  OK(hipStreamSynchronize(other));
  OK(hipMemcpy(back.data(), first, 2000, hipMemcpyDeviceToHost));
  CHECK(back[1999] == 5);
  printf("%p %p\n", static_cast<void*>(one), static_cast<void*>(other));
}

void eachDevice(int) {
  int count = 0;
  OK(hipGetDeviceCount(&count));
  for (int device = 0; device < count; device++) {
    OK(hipSetDevice(device));
    CHECK(hipSetDevice(99) != hipSuccess);
    add<<<1, device + 1>>>(newTotal(), 1);
    OK(hipDeviceSynchronize());
  }
}

// Prints what the program's own events say of a kernel that runs for a while.
void events(int) {
  int* flag = newFlag();
  add<<<1, 1>>>(newTotal(), 1);
  OK(hipDeviceSynchronize());
  hipEvent_t before = nullptr, after = nullptr;
  OK(hipEventCreate(&before));
  OK(hipEventCreate(&after));
  OK(hipEventRecord(before));
  awaitFlag<<<1, 1>>>(flag);
  OK(hipEventRecord(after));
  std::this_thread::sleep_for(50ms);
  raise(flag);
  OK(hipEventSynchronize(after));
  float milliseconds = 0;
  OK(hipEventElapsedTime(&milliseconds, before, after));
  printf("%f\n", milliseconds);
}

// The kernels wait behind one that ends only after stop has been called.
void restart(int rounds) {
  int *total = newTotal(), *flag = newFlag();
  hipx::Tracer tracer;
  for (int round = 0; round < rounds; round++) {
    add<<<1, 1>>>(total, 1);
    size_t kernels = 0;
    hipx::TracerOptions options;
    options.select = "@gpu-kernel";
    options.onActivity = [&](const hipx::ActivityBatch& batch) { kernels += batch.size(); };
    CHECK(tracer.start(options) && !tracer.start(options));
    *flag = 0;
    awaitFlag<<<1, 1>>>(flag);
    for (int i = 1; i < 100; i++) add<<<1, 1>>>(total, 1);
    std::thread releaser([flag] {
      std::this_thread::sleep_for(10ms);
      raise(flag);
    });
    CHECK(tracer.stop(60s).missing == 0 && kernels == 100);
    releaser.join();
  }
}

void stuck(int) {
  int *total = newTotal(), *flag = newFlag();
  std::atomic<size_t> kernels{0};
  hipx::TracerOptions options;
  options.onActivity = [&](const hipx::ActivityBatch& batch) { kernels += batch.size(); };
  hipx::Tracer tracer;
  CHECK(tracer.start(options));
  awaitFlag<<<1, 1>>>(flag);
  add<<<1, 1>>>(total, 1);
  CHECK(tracer.stop(100ms).missing == 2);

  // The late records belong to neither this start nor the last.
  CHECK(tracer.start(options));
  raise(flag);
  add<<<1, 1>>>(total, 1);
  CHECK(tracer.stop(60s).missing == 0 && kernels == 1);
}

void callbacks(int) {
  int* total = newTotal();
  roctxRangePushA("early");
  add<<<1, 1>>>(total, 1);
  uint64_t launchId = 0, launched = 0;
  hipx::TracerOptions options;
  options.select = "hipSetDevice,@launch,@gpu";
  options.directory = getenv("TRACE_DIR");
  options.onEnter = [&](const hipx::TracedCall& call) {
    int device = 0;
    OK(hipGetDevice(&device));
    printf("enter %s\n", call.name);
    if (const auto* args = call.argsOf<hipx::api::hipLaunchKernel>()) {
      printf("block %u\n", args->dimBlocks.x);
      launchId = call.id;
      launched = call.time;
    }
  };
  options.onExit = [](const hipx::TracedCall& call) { printf("exit %s %d\n", call.name, call.status); };
  std::string delivered;
  options.onActivity = [&](const hipx::ActivityBatch& batch) {
    for (const hipx::Activity& work : batch) {
      CHECK(work.call_id == launchId && launched <= work.start && work.end <= hipx::Tracer::now());
      delivered += std::string(work.name) + " in " + work.annotation;
    }
  };

  hipx::Tracer tracer;
  CHECK(!tracer.start({"hipNoSuchThing", "", {}, {}, {}}) && !tracer.isRunning());
  CHECK(tracer.start(options));
  CHECK(hipSetDevice(99) != hipSuccess && hipGetLastError() == hipErrorInvalidDevice);
  add<<<1, 2>>>(total, 1);
  roctxRangePop();
  const hipx::TraceCounts counts = tracer.stop();
  add<<<1, 3>>>(total, 1);
  OK(hipDeviceSynchronize());
  printf("%s\nwritten %lu\n", delivered.c_str(), counts.written);

  CHECK(tracer.start({"hipDeviceSynchronize", options.directory, {}, {}, {}}));
  OK(hipDeviceSynchronize());
}

// Starts and stops while other threads are in the middle of calls and launches.
void churn(int rounds) {
  int* total = newTotal();
  std::atomic<bool> isDone{false};
  std::atomic<int> launches{0};
  std::vector<std::thread> all;
  for (int i = 0; i < 3; i++) {
    all.emplace_back([&] {
      for (const hipStream_t stream = newStream(); !isDone; launches++) {
        add<<<1, 1, 0, stream>>>(total, 1);
        OK(hipStreamSynchronize(stream));
      }
    });
  }
  for (int round = 0; round < rounds; round++) {
    hipx::Tracer tracer;
    CHECK(tracer.start({"@hip,@hsa,@gpu", getenv("TRACE_DIR"), {}, {}, {}}));
    // Each of the three may have begun one before the start, so the fourth lies wholly within the trace.
    for (const int before = launches; launches < before + 4;) std::this_thread::sleep_for(1ms);
    const hipx::TraceCounts counts = tracer.stop(60s);
    CHECK(counts.missing == 0 && counts.dropped == 0);
  }
  isDone = true;
  for (std::thread& thread : all) thread.join();
}

}  // namespace

int main(int argc, char** argv) {
  return runNamedCase(argc, argv,
                      {{"basic", basic},
                       {"threads", threads},
                       {"graph", graph},
                       {"copies", copies},
                       {"devices", eachDevice},
                       {"events", events},
                       {"restart", restart},
                       {"stuck", stuck},
                       {"callbacks", callbacks},
                       {"churn", churn}});
}
