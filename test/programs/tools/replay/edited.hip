// Kernels to take the place of those in app.hip. Its variables lie in another order.
#include "kernels.h"

#ifdef DOUBTFUL
__constant__ int table[16];
__device__ long total;
#else
alignas(256) __constant__ int table[16];
__device__ int total;
#endif
__device__ int history[16];
alignas(256) __device__ int* lastEntry = history + 15;
static __device__ int calls;
__device__ long onlyHere[3];

// It rounds otherwise, and that only slightly.
__global__ void scale(float* data, const float* weights, float factor) {
  data[threadIdx.x] = (data[threadIdx.x] * factor + weights[2 * threadIdx.x]) * 1.0000002f;
}

__global__ void count(int* out, int step) {
  total += table[step - 1];
  int* volatile entry = history;
  entry[step - 1] = ++calls;
  *out = total * 100 + calls * 10 + *lastEntry + onlyHere[2];
}

__global__ void sumList(int* out, const Node* node) {
  out[0] = node->value;
  out[5] = 0;
}

__global__ void append(Node* last, Node* node) { last->next->next = node; }

__global__ void biased(int* from1000, int) { from1000[1000] = 0; }

extern "C" __global__ void mark(float* data) { data[blockIdx.x * 64 + threadIdx.x] = 4; }
