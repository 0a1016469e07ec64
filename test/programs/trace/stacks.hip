#include <hip/hip_runtime.h>

#include "../check.h"

__global__ void mark(int* data, int value) { *data = value; }

#define FRAME extern "C" __attribute__((noinline)) void
FRAME allocateIt(int** data) { OK(hipMalloc(data, sizeof(int))); }
FRAME launchIt(int* data) { mark<<<1, 1>>>(data, 7); }
FRAME waitForIt() { OK(hipDeviceSynchronize()); }
FRAME copyIt(int* to, int* data) { OK(hipMemcpy(to, data, sizeof(int), hipMemcpyDeviceToHost)); }

int main() {
  int* data = nullptr;
  int value = 0;
  allocateIt(&data);
  launchIt(data);
  waitForIt();
  copyIt(&value, data);
  OK(hipGetLastError());
  CHECK(value == 7);
}
