// A loop of HIP calls that never have the same arguments twice in a row: varied_calls CALLS.
#include <hip/hip_runtime_api.h>

#include <cstdlib>
#include <vector>

int main(int argc, char** argv) {
  if (argc < 2 || hipInit(0) != hipSuccess) return 1;
  std::vector<int> values(1 << 20);
  for (long i = strtol(argv[1], nullptr, 10); i > 0; i--) (void)hipGetDevice(&values[i % values.size()]);
}
