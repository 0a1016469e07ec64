#include <hip/hip_runtime.h>

__global__ void mark(int* out, int value) { *out = value * 100 + gridDim.x * 10 + blockDim.x; }

#ifdef OTHER_LAYOUT
extern "C" __global__ void twin(long, int value, int* out) { *out = value; }
#else
extern "C" __global__ void twin(int* out, int value) { *out = value; }
#endif
