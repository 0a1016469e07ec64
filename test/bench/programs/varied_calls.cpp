// A loop of HIP calls with four arguments, which never repeat: varied_calls CALLS.
#include <hip/hip_runtime_api.h>

#include <cstdlib>

int main(int argc, char** argv) {
  if (argc < 2 || hipInit(0) != hipSuccess) return 1;
  const long calls = strtol(argv[1], nullptr, 10);
  char* memory = nullptr;
  if (hipMalloc(&memory, calls + 1) != hipSuccess) return 1;
  for (long i = 0; i < calls; i++) (void)hipMemcpy(memory + i + 1, memory + i, 0, hipMemcpyDeviceToDevice);
}
