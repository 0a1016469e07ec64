#include <hip/hip_runtime.h>

extern "C" __global__ void untyped(int* counter) { *counter += 1; }
