// Says what is wrong on a CPU that is too old, where the interpreter would die of SIGILL.
#include <unistd.h>

#include <cstdio>

namespace vgpu {
namespace {

// Runs before any other code of this library. Every CPU with these three has F16C as well.
[[gnu::constructor(101), gnu::target("no-avx,no-bmi,no-bmi2")]] void requireVectorInstructions() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
    return;
  fputs("hipx: the virtual GPU needs an x86-64-v3 CPU (AVX2, FMA, F16C and BMI2)\n", stderr);
  _exit(125);
}

}  // namespace
}  // namespace vgpu
