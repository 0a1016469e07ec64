// A variable on the device, for a program in C.
#include <hip/hip_runtime.h>

__device__ char variable[600];

extern "C" const void* deviceSymbol() { return variable; }
