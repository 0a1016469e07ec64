// Device memory that is filled from, and read into, a vector.
#pragma once

#include <hip/hip_runtime.h>

#include <vector>

#include "../driver/cases.h"

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
    OK(hipMalloc(&data_, size_ * sizeof(T)));
    OK(hipMemcpy(data_, values.data(), size_ * sizeof(T), hipMemcpyHostToDevice));
  }
  explicit DeviceArray(size_t size) : DeviceArray(std::vector<T>(size)) {}
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { OK(hipFree(data_)); }

  T* data() const { return data_; }

  std::vector<T> read() const {
    std::vector<T> values(size_);
    OK(hipDeviceSynchronize());
    OK(hipMemcpy(values.data(), data_, size_ * sizeof(T), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  size_t size_;
  T* data_ = nullptr;
};
