// A library for a program that does not link HIP itself.
#include "../shader/device_array.h"

__global__ void triple(int* value) { *value *= 3; }

extern "C" int tripleOnGpu(int value) {
  const DeviceArray<int> array(std::vector{value});
  triple<<<1, 1>>>(array.data());
  return array.read()[0];
}
