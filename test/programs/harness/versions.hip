// Prints the HIP version that it was compiled for, the library that it runs on, and what a kernel computed.
#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include <cstdio>

extern "C" __global__ void square(int* value) { *value *= *value; }

int main() {
  Dl_info library;
  if (dladdr(dlsym(RTLD_DEFAULT, "hipRuntimeGetVersion"), &library) == 0) return 1;
  std::printf("%d.%d\n%s\n", HIP_VERSION_MAJOR, HIP_VERSION_MINOR, library.dli_fname);

  int value = 7;
  int* onDevice = nullptr;
  if (hipMalloc(&onDevice, sizeof value) != hipSuccess) return 2;
  if (hipMemcpy(onDevice, &value, sizeof value, hipMemcpyHostToDevice) != hipSuccess) return 3;
  square<<<1, 1>>>(onDevice);
  if (hipMemcpy(&value, onDevice, sizeof value, hipMemcpyDeviceToHost) != hipSuccess) return 4;
  std::printf("%d\n", value);
}
