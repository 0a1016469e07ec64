#pragma once

#include <hip/hip_runtime.h>

// Needs no hidden argument, as blockDim would.
__device__ inline unsigned position() { return blockIdx.x * 64 + threadIdx.x; }

// Gives another thread's value, by way of the far end of 16 KiB of LDS.
__device__ inline int throughLds(int value) {
  __shared__ int tile[4096];
  tile[4095 - threadIdx.x] = value;
  __syncthreads();
  return tile[4032 + threadIdx.x];
}
