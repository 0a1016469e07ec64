// What the programs that test hooks by meaning share. Each runs the case that its first argument names.
#pragma once

#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "../../check.h"

#define HIP_AT_LEAST(major, minor) (HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR >= (major) * 100 + (minor))

inline char** arguments;

inline int runCase(char** argv, const std::map<std::string, void (*)()>& cases) {
  arguments = argv + 2;
  cases.at(argv[1])();
  OK(hipDeviceSynchronize());
  return 0;
}

template <class T>
T* upload(const std::vector<T>& values) {
  T* device = nullptr;
  OK(hipMalloc(&device, values.size() * sizeof(T)));
  OK(hipMemcpy(device, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice));
  return device;
}

template <class T>
void print(const T* device, size_t count) {
  std::vector<T> values(count);
  OK(hipDeviceSynchronize());
  OK(hipMemcpy(values.data(), device, count * sizeof(T), hipMemcpyDefault));
  for (size_t i = 0; i < count; i++)
    std::printf(i + 1 < count ? "%g " : "%g\n", static_cast<double>(values[i]));
}

inline hipStream_t newStream(unsigned flags = hipStreamNonBlocking) {
  hipStream_t stream = nullptr;
  OK(hipStreamCreateWithFlags(&stream, flags));
  return stream;
}

extern "C" {
hipError_t hipLaunchKernel_spt(const void*, dim3, dim3, void**, size_t, hipStream_t);
hipError_t hipMemcpy_spt(void*, const void*, size_t, hipMemcpyKind);
}
