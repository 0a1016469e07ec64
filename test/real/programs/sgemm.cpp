// Multiplies two matrices of ones by rocblas_sgemm, with an alpha of 1, and prints the smallest and the
// largest result.
#include <rocblas/rocblas.h>

#include "compare.h"

int main() {
  constexpr int kRows = 32, kColumns = 16, kDepth = 8;
  const DeviceArray<float> a(std::vector<float>(size_t{kRows} * kDepth, 1));
  const DeviceArray<float> b(std::vector<float>(size_t{kDepth} * kColumns, 1)), c(size_t{kRows} * kColumns);
  const float alpha = 1, beta = 0;
  rocblas_handle handle = nullptr;
  REQUIRE(rocblas_create_handle(&handle));
  const auto multiply = [&](int rows) {
    return rocblas_sgemm(handle, rocblas_operation_none, rocblas_operation_none, rows, kColumns, kDepth,
                         &alpha, a.data(), kRows, b.data(), kDepth, &beta, c.data(), kRows);
  };
  REQUIRE(multiply(-1) != rocblas_status_invalid_size);
  REQUIRE(multiply(kRows));
  const std::vector<float> results = c.read();
  const auto [least, most] = std::minmax_element(results.begin(), results.end());
  printf("%g %g\n", *least, *most);
  REQUIRE(rocblas_destroy_handle(handle));
}
