// Runs alike on AMD's HIP and on chipStar, with many kinds of arguments and memory. A recording of it on
// chipStar is kept, so what it does must not change. "fault" alters one field of one argument.
#include <hip/hip_runtime.h>

#include <cstring>
#include <vector>

#include "../check.h"

constexpr int kCount = 128;

struct Blend {
  float weight;
  int shift;
  const float* other;
};

// chipStar passes so large a struct through a buffer of its own.
struct Table {
  int entries[400];
};

__device__ int bias;

template <class T>
__global__ void scale(T* values, T factor, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] *= factor;
}

__global__ void blend(float* values, Blend how, bool isNegated) {
  const float mixed = values[threadIdx.x] + how.weight * how.other[(threadIdx.x + how.shift) % kCount];
  values[threadIdx.x] = isNegated ? -mixed : mixed;
}

static __global__ void lookUp(int* found, Table table, char step) {
  found[threadIdx.x] = table.entries[threadIdx.x * step] + bias;
}

extern "C" __global__ void reverse(int* values) {
  __shared__ int fixed[kCount];
  extern __shared__ int dynamic[];
  fixed[threadIdx.x] = dynamic[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = fixed[kCount - 1 - threadIdx.x] + dynamic[0];
}

int main(int argc, char** argv) {
  const bool hasFault = argc > 1 && strcmp(argv[1], "fault") == 0;
  constexpr size_t kBytes = kCount * sizeof(float);
  std::vector<float> floats(kCount);
  for (int i = 0; i < kCount; i++) floats[i] = i;
  float *values, *other;
  int* found;
  OK(hipMalloc(&values, kBytes));
  OK(hipMalloc(&other, kBytes));
  OK(hipMalloc(&found, kBytes));
  OK(hipMemcpy(values, floats.data(), kBytes, hipMemcpyHostToDevice));
  OK(hipMemcpy(other, values, kBytes, hipMemcpyDeviceToDevice));
  OK(hipMemset(found, 0, kBytes));
  const int seven = 7;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(bias), &seven, sizeof seven));

  scale<<<2, kCount / 2>>>(values, 2.0F, kCount);
  blend<<<1, kCount>>>(values, {0.5F, hasFault ? 4 : 3, other}, true);
  OK(hipMemcpy(floats.data(), values, kBytes, hipMemcpyDeviceToHost));

  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  Table table;
  for (int i = 0; i < 400; i++) table.entries[i] = i * i;
  lookUp<<<1, kCount, 0, stream>>>(found, table, 3);
  reverse<<<1, kCount, kBytes, stream>>>(found);
  scale<<<2, kCount / 2, 0, stream>>>(found, 3, kCount);
  std::vector<int> ints(kCount);
  OK(hipMemcpyAsync(ints.data(), found, kBytes, hipMemcpyDeviceToHost, stream));
  OK(hipStreamSynchronize(stream));
  OK(hipGetLastError());
  printf("%g %d\n", floats[1], ints[1]);

  OK(hipStreamDestroy(stream));
  OK(hipFree(values));
  OK(hipFree(other));
  OK(hipFree(found));
}
