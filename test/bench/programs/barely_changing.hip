// Launches a kernel that changes one element of a buffer, as often as argv[2] says. argv[1] is the buffer's
// bytes.
#include <hip/hip_runtime.h>

#include <cstdlib>
#include <random>
#include <vector>

__global__ void poke(unsigned* values, size_t index) { values[index] += 1; }

int main(int, char** argv) {
  const size_t bytes = std::strtoull(argv[1], nullptr, 10);
  std::vector<unsigned> host(bytes / sizeof(unsigned));
  std::mt19937 random(1);
  for (unsigned& value : host) value = random();
  unsigned* values = nullptr;
  if (hipMalloc(&values, bytes) != hipSuccess) return 1;
  if (hipMemcpy(values, host.data(), bytes, hipMemcpyHostToDevice) != hipSuccess) return 1;
  for (int launch = std::atoi(argv[2]); launch > 0; launch--) poke<<<1, 1>>>(values, random() % host.size());
  return hipDeviceSynchronize() == hipSuccess ? 0 : 1;
}
