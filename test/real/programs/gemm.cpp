// gemm TYPE: rocBLAS's matrix products in one type, plain and batched, against loops on the CPU.
#include <rocblas/rocblas.h>

#include <cmath>
#include <cstdint>
#include <cstring>

#include "compare.h"

namespace {

struct Bfloat16 {
  uint16_t bits = 0;

  Bfloat16() = default;
  explicit Bfloat16(double value) {
    const auto single = static_cast<float>(value);
    memcpy(&bits, reinterpret_cast<const char*>(&single) + sizeof bits, sizeof bits);
  }
  explicit operator double() const {
    const uint32_t word = uint32_t{bits} << 16;
    float single = 0;
    memcpy(&single, &word, sizeof single);
    return single;
  }
};

enum class Form { kPlain, kStrided, kPointers };

struct Problem {
  const char* name;
  Form form;
  bool transposeA, transposeB;
  int m, n, k, batches;
};

// Most sizes fit no tile, and every column is followed by a gap, so that the kernels' edges are tried.
constexpr int kGap = 8;
constexpr Problem kProblems[] = {
    {"whole tiles", Form::kPlain, false, false, 128, 128, 64, 1},
    {"A transposed", Form::kPlain, true, false, 75, 52, 83, 1},
    {"strided batch", Form::kStrided, false, true, 40, 67, 36, 3},
    {"batch of pointers", Form::kPointers, false, false, 33, 48, 72, 2},
};

// A batch of matrices, stored column by column.
template <class T>
struct Matrices {
  Matrices(int rows, int columns, bool transposed, int batches)
      : transposed(transposed),
        leading((transposed ? columns : rows) + kGap),
        stride(leading * (transposed ? rows : columns)),
        host(randomValues<T>(stride * batches, std::is_integral_v<T> ? 127 : 1)),
        device(host),
        pointers(pointersTo(batches)) {}

  std::vector<T*> pointersTo(int batches) const {
    std::vector<T*> list(batches);
    for (int batch = 0; batch < batches; batch++) list[batch] = device.data() + batch * stride;
    return list;
  }
  size_t index(int batch, int row, int column) const {
    return batch * stride + (transposed ? row * leading + column : column * leading + row);
  }
  double at(int batch, int row, int column) const {
    return static_cast<double>(host[index(batch, row, column)]);
  }
  rocblas_operation operation() const {
    return transposed ? rocblas_operation_transpose : rocblas_operation_none;
  }

  bool transposed;
  int leading, stride;
  std::vector<T> host;
  DeviceArray<T> device;
  DeviceArray<T*> pointers;
};

struct Types {
  rocblas_datatype in, out, sum;
};

// C = 2 A B - C
template <class In, class Out, class Sum>
void multiply(rocblas_handle handle, const Types& types, const Problem& problem) {
  const auto [name, form, transposeA, transposeB, m, n, k, batches] = problem;
  const Matrices<In> a(m, k, transposeA, batches), b(k, n, transposeB, batches);
  const Matrices<Out> c(m, n, false, batches);
  const Sum alpha = 2, beta = -1;
  const auto [in, out, sum] = types;
  const auto algorithm = rocblas_gemm_algo_standard;

  if (form == Form::kPlain) {
    REQUIRE(rocblas_gemm_ex(handle, a.operation(), b.operation(), m, n, k, &alpha, a.device.data(), in,
                            a.leading, b.device.data(), in, b.leading, &beta, c.device.data(), out, c.leading,
                            c.device.data(), out, c.leading, sum, algorithm, 0, 0));
  } else if (form == Form::kStrided) {
    REQUIRE(rocblas_gemm_strided_batched_ex(
        handle, a.operation(), b.operation(), m, n, k, &alpha, a.device.data(), in, a.leading, a.stride,
        b.device.data(), in, b.leading, b.stride, &beta, c.device.data(), out, c.leading, c.stride,
        c.device.data(), out, c.leading, c.stride, batches, sum, algorithm, 0, 0));
  } else {
    REQUIRE(rocblas_gemm_batched_ex(handle, a.operation(), b.operation(), m, n, k, &alpha, a.pointers.data(),
                                    in, a.leading, b.pointers.data(), in, b.leading, &beta, c.pointers.data(),
                                    out, c.leading, c.pointers.data(), out, c.leading, batches, sum,
                                    algorithm, 0, 0));
  }

  std::vector<double> expected(c.host.begin(), c.host.end());  // the gaps must stay as they were
  for (int batch = 0; batch < batches; batch++) {
    for (int row = 0; row < m; row++) {
      for (int column = 0; column < n; column++) {
        double product = 0;
        for (int i = 0; i < k; i++) product += a.at(batch, row, i) * b.at(batch, i, column);
        expected[c.index(batch, row, column)] = 2 * product - c.at(batch, row, column);
      }
    }
  }
  printError(name, c.device.read(), expected);
}

template <class In, class Out, class Sum>
void multiplyAll(const Types& types) {
  rocblas_handle handle = nullptr;
  REQUIRE(rocblas_create_handle(&handle));
  for (const Problem& problem : kProblems) multiply<In, Out, Sum>(handle, types, problem);
  REQUIRE(rocblas_destroy_handle(handle));
}

// With two entries of A and B, infinity and 0, that make a NaN of row 3 and column 5.
void makeNotANumber() {
  constexpr int kSize = 64;
  std::vector<_Float16> a(kSize * kSize, 1), b(kSize * kSize, 1);
  a[3] = static_cast<_Float16>(INFINITY);
  b[5 * kSize] = 0;
  const DeviceArray<_Float16> left(a), right(b), product(std::vector<_Float16>(kSize * kSize));
  const _Float16 alpha = 1, beta = 0;
  const auto halves = [](const _Float16* values) { return reinterpret_cast<const rocblas_half*>(values); };
  rocblas_handle handle = nullptr;
  REQUIRE(rocblas_create_handle(&handle));
  REQUIRE(rocblas_hgemm(handle, rocblas_operation_none, rocblas_operation_none, kSize, kSize, kSize,
                        halves(&alpha), halves(left.data()), kSize, halves(right.data()), kSize,
                        halves(&beta), reinterpret_cast<rocblas_half*>(product.data()), kSize));
  REQUIRE(rocblas_destroy_handle(handle));
}

}  // namespace

int main(int argc, char** argv) {
  const std::string type = argc == 2 ? argv[1] : "";
  const auto f16 = rocblas_datatype_f16_r, bf16 = rocblas_datatype_bf16_r, f32 = rocblas_datatype_f32_r;
  const auto f64 = rocblas_datatype_f64_r, i8 = rocblas_datatype_i8_r, i32 = rocblas_datatype_i32_r;
  if (type == "NaN") makeNotANumber();
  if (type == "half") multiplyAll<_Float16, _Float16, _Float16>({f16, f16, f16});
  if (type == "half with single sums") multiplyAll<_Float16, _Float16, float>({f16, f16, f32});
  if (type == "bfloat16") multiplyAll<Bfloat16, Bfloat16, float>({bf16, bf16, f32});
  if (type == "single") multiplyAll<float, float, float>({f32, f32, f32});
  if (type == "double") multiplyAll<double, double, double>({f64, f64, f64});
  if (type == "int8") multiplyAll<int8_t, int32_t, int32_t>({i8, i32, i32});
}
