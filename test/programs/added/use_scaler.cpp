// Opens the library late, as Python would.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

#include <cstdio>

#include "../check.h"
#include "scaler.h"

int main(int, char** argv) {
  const float start[2] = {1, 7};
  float* data = nullptr;
  OK(hipMalloc(reinterpret_cast<void**>(&data), 64 * sizeof(float)));
  OK(hipMemcpy(data, start, sizeof start, hipMemcpyHostToDevice));
  void* library = dlopen(argv[1], RTLD_NOW);
  CHECK(library != nullptr);
  auto* scale = reinterpret_cast<decltype(&scaler_scale)>(dlsym(library, "scaler_scale"));
  const float three = 3;
  CHECK(scale(data, 1, &three, scaler_plain) == 0 && scale(data, 1, data + 1, scaler_plain) == 0);
  CHECK(scale(data + 32, 32, &three, scaler_cleared) == 0);
  float result = 0;
  OK(hipMemcpy(&result, data, sizeof result, hipMemcpyDeviceToHost));
  printf("%g\n", result);
  return 0;
}
