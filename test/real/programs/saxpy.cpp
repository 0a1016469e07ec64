// Has rocblas_saxpy work on 100 more elements than its vectors have.
#include <rocblas/rocblas.h>

#include "compare.h"

int main() {
  constexpr int kCount = 900;
  const DeviceArray<float> x(std::vector<float>(kCount, 1)), y(std::vector<float>(kCount, 2));
  const float alpha = 3;
  rocblas_handle handle = nullptr;
  REQUIRE(rocblas_create_handle(&handle));
  REQUIRE(rocblas_saxpy(handle, kCount + 100, &alpha, x.data(), 1, y.data(), 1));
  printf("%g\n", y.read().back());
  REQUIRE(rocblas_destroy_handle(handle));
}
