// The prebuilt kernels of librocrand against the same generators compiled for the host.
#include <hip/hip_runtime.h>
#include <rocrand/rocrand.h>
#define FQUALIFIERS __forceinline__ __host__ __device__
#include <rocrand/rocrand_kernel.h>
#include <rocrand/rocrand_sobol32_precomputed.h>

#include <cmath>

#include "device_array.h"

namespace {

constexpr size_t kCount = 4096;
constexpr unsigned long long kSeed = 42;

template <class T, class Generate, class... Parameters>
std::vector<T> generate(rocrand_rng_type type, Generate function, Parameters... parameters) {
  const DeviceArray<T> numbers(kCount);
  rocrand_generator generator;
  OK(rocrand_create_generator(&generator, type));
  if (type < ROCRAND_RNG_QUASI_DEFAULT) OK(rocrand_set_seed(generator, kSeed));
  OK(function(generator, numbers.data(), kCount, parameters...));
  std::vector<T> values = numbers.read();
  OK(rocrand_destroy_generator(generator));
  return values;
}

template <class State>
State seeded(unsigned long long subsequence = 0) {
  State state;
  rocrand_init(kSeed, subsequence, 0, &state);
  return state;
}

void philox() {
  constexpr rocrand_rng_type kType = ROCRAND_RNG_PSEUDO_PHILOX4_32_10;
  auto state = seeded<rocrand_state_philox4x32_10>();
  for (unsigned number : generate<unsigned>(kType, rocrand_generate)) CHECK(number == rocrand(&state));

  state = seeded<rocrand_state_philox4x32_10>();
  for (float number : generate<float>(kType, rocrand_generate_uniform)) {
    CHECK(std::abs(number - rocrand_uniform(&state)) < 1e-7);
  }

  state = seeded<rocrand_state_philox4x32_10>();
  const auto normals = generate<double>(kType, rocrand_generate_normal_double, 0.0, 1.0);
  for (size_t i = 0; i < kCount; i += 2) {
    const double2 pair = rocrand_normal_double2(&state);
    CHECK(std::hypot(normals[i] - pair.x, normals[i + 1] - pair.y) < 1e-13);
  }
}

// Each work-item has a subsequence of its own, and there are more of them than numbers.
template <class State, rocrand_rng_type Type>
void bySubsequence() {
  const auto numbers = generate<unsigned>(Type, rocrand_generate);
  for (size_t i = 0; i < kCount; i++) {
    State state = seeded<State>(i);
    CHECK(numbers[i] == rocrand(&state));
  }
}

void sobol() {
  rocrand_state_sobol32 state;
  rocrand_init(h_sobol32_direction_vectors, 0, &state);
  for (unsigned number : generate<unsigned>(ROCRAND_RNG_QUASI_SOBOL32, rocrand_generate))
    CHECK(number == rocrand(&state));
}

}  // namespace

int main(int argc, char** argv) {
  return runCase(argc, argv,
                 {{"philox", philox},
                  {"xorwow", bySubsequence<rocrand_state_xorwow, ROCRAND_RNG_PSEUDO_XORWOW>},
                  {"mrg32k3a", bySubsequence<rocrand_state_mrg32k3a, ROCRAND_RNG_PSEUDO_MRG32K3A>},
                  {"sobol", sobol}});
}
