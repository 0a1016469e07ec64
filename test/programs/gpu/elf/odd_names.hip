// Kernels whose symbols are hard to read. Each adds its second argument to its first.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <type_traits>
#include <utility>

namespace ns {
template <class Layout>
__global__ void lengthy(float* out, int amount) {
  *out += amount;
}

__attribute__((abi_tag("v2"))) __global__ void tagged(float* out, int amount) { *out += amount; }
}  // namespace ns

static __global__ void suffixed(float*, int) asm("_ZL8suffixedPfi.static.0f3Ab");
static __global__ void suffixed(float* out, int amount) { *out += amount; }

template <class T, std::enable_if_t<std::is_floating_point<T>::value, int> = 0>
__global__ void constrained(T* out, int amount) {
  *out += amount;
}

int main() {
  float* sum = nullptr;
  if (hipMalloc(&sum, sizeof *sum) != hipSuccess) return 1;
  ns::lengthy<std::make_integer_sequence<int, 300>><<<1, 1>>>(sum, 1);
  ns::lengthy<std::make_integer_sequence<int, 12000>><<<1, 1>>>(sum, 2);
  ns::tagged<<<1, 1>>>(sum, 3);
  suffixed<<<1, 1>>>(sum, 4);
  constrained<<<1, 1>>>(sum, 5);
  return hipDeviceSynchronize();
}
