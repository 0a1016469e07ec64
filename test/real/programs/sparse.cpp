// rocSPARSE's products and its transposition, against loops on the CPU.
#include <rocsparse/rocsparse.h>

#include "compare.h"

namespace {

constexpr int kRows = 300, kColumns = 211;

// In compressed rows, whose lengths range from none to most of the columns.
struct Sparse {
  std::vector<int> starts{0}, columns;
  std::vector<double> values;
};

Sparse randomMatrix() {
  Sparse matrix;
  for (int row = 0; row < kRows; row++) {
    const double density = row % 50 == 1 ? 0.9 : 0.01 * (row % 7);
    for (int column = 0; column < kColumns; column++) {
      if (std::abs(randomValue()) >= density) continue;
      matrix.columns.push_back(column);
      matrix.values.push_back(static_cast<float>(randomValue()));
    }
    matrix.starts.push_back(static_cast<int>(matrix.columns.size()));
  }
  return matrix;
}

// `dense` and the result are stored column by column.
template <class T>
std::vector<double> product(const Sparse& matrix, const std::vector<T>& dense) {
  std::vector<double> result(dense.size() / kColumns * kRows);
  for (size_t at = 0; at < result.size(); at++) {
    const size_t row = at % kRows, denseColumn = at / kRows;
    for (int i = matrix.starts[row]; i < matrix.starts[row + 1]; i++) {
      result[at] += matrix.values[i] * dense[denseColumn * kColumns + matrix.columns[i]];
    }
  }
  return result;
}

std::vector<double> valuesByColumn(const Sparse& matrix) {
  std::vector<double> values;
  for (int column = 0; column < kColumns; column++) {
    for (size_t i = 0; i < matrix.values.size(); i++) {
      if (matrix.columns[i] == column) values.push_back(matrix.values[i]);
    }
  }
  return values;
}

}  // namespace

int main() {
  rocsparse_handle handle = nullptr;
  rocsparse_mat_descr general = nullptr;
  REQUIRE(rocsparse_create_handle(&handle));
  REQUIRE(rocsparse_create_mat_descr(&general));
  const Sparse matrix = randomMatrix();
  const int count = static_cast<int>(matrix.values.size());
  const DeviceArray<int> starts(matrix.starts), columns(matrix.columns);
  const DeviceArray<double> doubles(matrix.values);
  const DeviceArray<float> singles(std::vector<float>(matrix.values.begin(), matrix.values.end()));
  const auto plain = rocsparse_operation_none;
  {
    const double one = 1, zero = 0;
    const std::vector<double> vector = randomValues<double>(kColumns);
    const DeviceArray<double> x(vector), y(kRows);
    REQUIRE(rocsparse_dcsrmv(handle, plain, kRows, kColumns, count, &one, general, doubles.data(),
                             starts.data(), columns.data(), nullptr, x.data(), &zero, y.data()));
    printError("times a vector", y.read(), product(matrix, vector));
  }
  {
    constexpr int kWidth = 20;
    const float one = 1, zero = 0;
    const std::vector<float> dense = randomValues<float>(kColumns * kWidth);
    const DeviceArray<float> b(dense), c(kRows * kWidth);
    REQUIRE(rocsparse_scsrmm(handle, plain, plain, kRows, kWidth, kColumns, count, &one, general,
                             singles.data(), starts.data(), columns.data(), b.data(), kColumns, &zero,
                             c.data(), kRows));
    printError("times a matrix", c.read(), product(matrix, dense));
  }
  {
    // This sorts by rocPRIM.
    const auto withValues = rocsparse_action_numeric;
    size_t bytes = 0;
    REQUIRE(rocsparse_csr2csc_buffer_size(handle, kRows, kColumns, count, starts.data(), columns.data(),
                                          withValues, &bytes));
    const DeviceArray<char> work(bytes);
    const DeviceArray<float> values(count);
    const DeviceArray<int> rows(count), columnStarts(kColumns + 1);
    REQUIRE(rocsparse_scsr2csc(handle, kRows, kColumns, count, singles.data(), starts.data(), columns.data(),
                               values.data(), rows.data(), columnStarts.data(), withValues,
                               rocsparse_index_base_zero, work.data()));
    printError("transposed", values.read(), valuesByColumn(matrix));
  }
  REQUIRE(rocsparse_destroy_mat_descr(general));
  REQUIRE(rocsparse_destroy_handle(handle));
}
