// What the programs in this folder launch.
#pragma once

#include <hip/hip_runtime.h>

#include "../../session/cases.h"

inline __global__ void empty() {}

inline __global__ void increment(int* value) { atomicAdd(value, 1); }

inline __global__ void awaitFlag(volatile int* flag) {
  while (*flag == 0) __builtin_amdgcn_s_sleep(1);
}

inline __global__ void busy(float* out, int rounds) {
  float value = static_cast<float>(threadIdx.x);
  for (int i = 0; i < rounds; i++) value = value * 0.5F + 1;
  *out = value;
}

template <class T>
T* onDevice(size_t count = 1) {
  T* memory = nullptr;
  OK(hipMalloc(&memory, count * sizeof(T)));
  return memory;
}

template <class T>
T* pinned(size_t count = 1) {
  T* memory = nullptr;
  OK(hipHostMalloc(&memory, count * sizeof(T), hipHostMallocCoherent));
  memset(memory, 0, count * sizeof(T));
  return memory;
}

inline hipStream_t newStream() {
  hipStream_t stream = nullptr;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

// A kernel of exactly this many waves.
inline void launchWaves(unsigned waves, hipStream_t stream = nullptr) { empty<<<waves, 64, 0, stream>>>(); }
