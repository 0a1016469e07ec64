// Three layers whose tensors lie in one pool. Under MPI, the ranks are a pipeline from the last to the first.
// layers WEIGHT RANK changes that weight, on that rank. No kernel reads weight 1.
#include <hip/hip_runtime.h>
#include <mpi.h>

#include <cstdlib>
#include <vector>

#include "../../check.h"

constexpr int kWidth = 64;

extern "C" __global__ void layer(const float* weights, int which, float* values) {
  values[threadIdx.x] *= weights[which * kWidth + threadIdx.x];
}

int main(int argc, char** argv) {
  int rank = 0, size = 0;
  CHECK(argc == 3 && MPI_Init(&argc, &argv) == MPI_SUCCESS);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  float* pool = nullptr;
  OK(hipMalloc(&pool, 1 << 16));
  float* onDevice = pool + 4 * kWidth;
  std::vector<float> values(kWidth, 1);
  if (rank + 1 < size)
    MPI_Recv(values.data(), kWidth, MPI_FLOAT, rank + 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  OK(hipMemcpy(onDevice, values.data(), sizeof(float) * kWidth, hipMemcpyHostToDevice));
  for (int which = 0; which < 4; which++) {
    std::vector<float> weights(kWidth, 2);
    if (which == atoi(argv[1]) && rank == atoi(argv[2])) weights[5] = 3;
    OK(hipMemcpy(pool + which * kWidth, weights.data(), sizeof(float) * kWidth, hipMemcpyHostToDevice));
  }
  for (const int which : {0, 2, 3}) layer<<<1, kWidth>>>(pool, which, onDevice);
  OK(hipMemcpy(values.data(), onDevice, sizeof(float) * kWidth, hipMemcpyDeviceToHost));
  if (rank > 0) MPI_Send(values.data(), kWidth, MPI_FLOAT, rank - 1, 0, MPI_COMM_WORLD);
  MPI_Finalize();
}
