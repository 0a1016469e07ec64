#include <hip/hip_runtime.h>

#include "scaler.h"

__global__ void scale(float* data, float factor) { data[threadIdx.x] *= factor; }

int scaler_scale(float* data, int count, const float* factor, scaler_kind kind) {
  float value = 0;
  if (hipMemcpy(&value, factor, sizeof value, hipMemcpyDefault) != hipSuccess) return 1;
  if (kind == scaler_cleared && hipMemset(data, 0, count * sizeof(float)) != hipSuccess) return 1;
  scale<<<1, count>>>(data, value);
  return hipGetLastError();
}
