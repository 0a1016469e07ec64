// Memory that is mapped piece by piece. Each case writes the number in argv[2] somewhere past the first
// piece.
#include <hip/hip_runtime.h>

#include "../../vgpu/driver/cases.h"

// The number comes by a way that is not recorded, so only the memory that it is put in can tell two runs
// apart.
__device__ int* hidden;

__global__ void put(int* values, long index, bool isNumber) { values[index] = isNumber ? *hidden : 1; }

__global__ void keep(int** slot, int* values, long index) { *slot = values + index; }

namespace {

constexpr size_t kPiece = 64 << 10;
constexpr long kInts = kPiece / sizeof(int);
constexpr hipMemLocation kGpu{hipMemLocationTypeDevice, 0};
int number = 0;

int* reserve(size_t pieces, void* wanted = nullptr) {
  void* start = nullptr;
  OK(hipMemAddressReserve(&start, pieces * kPiece, 0, wanted, 0));
  return static_cast<int*>(start);
}

void allow(int* start, long piece, hipMemAccessFlags flags = hipMemAccessFlagsProtReadWrite) {
  const hipMemAccessDesc access{kGpu, flags};
  OK(hipMemSetAccess(start + piece * kInts, kPiece, &access, 1));
}

void mapOnly(int* start, long piece) {
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.location = kGpu;
  hipMemGenericAllocationHandle_t handle = nullptr;
  OK(hipMemCreate(&handle, kPiece, &properties, 0));
  OK(hipMemMap(start + piece * kInts, kPiece, 0, handle, 0));
}

void map(int* start, std::initializer_list<long> pieces) {
  for (const long piece : pieces) {
    mapOnly(start, piece);
    allow(start, piece);
    OK(hipMemset(start + piece * kInts, 0, kPiece));
  }
}

void unmap(int* start, long piece) {
  OK(hipDeviceSynchronize());
  OK(hipMemUnmap(start + piece * kInts, kPiece));
}

void adjacent() {
  int* start = reserve(4);
  map(start, {1, 0});
  put<<<1, 1>>>(start, kInts + 3, true);
}

void changing() {
  int* start = reserve(5);
  map(start, {0});
  put<<<1, 1>>>(start, 1, false);
  map(start, {2, 1});
  mapOnly(start, 3);  // a copy from it would fault
  put<<<1, 1>>>(start, 2 * kInts, false);
  unmap(start, 1);
  put<<<1, 1>>>(start, 2, false);
  unmap(start, 0);
  map(start, {1});
  allow(start, 3);
  OK(hipMemset(start + 3 * kInts, 0, kPiece));
  put<<<1, 1>>>(start + kInts, 2 * kInts + 5, true);
}

void sparse() {
  int* start = reserve(4);
  map(start, {0, 3});
  put<<<1, 1>>>(start, 3 * kInts + 1, true);
}

void backwards() {
  int* start = reserve(4);
  map(start, {0, 3});
  put<<<1, 1>>>(start + 3 * kInts, -3 * kInts, true);
}

// The pointers that it stores have the same offset in different pieces.
void storedPointer() {
  int* start = reserve(3);
  map(start, {0, 1, 2});
  int** slot = nullptr;
  OK(hipMalloc(&slot, sizeof *slot));
  keep<<<1, 1>>>(slot, start, number * kInts + 4);
}

}  // namespace

int main(int argc, char** argv) {
  number = argc > 2 ? atoi(argv[2]) : 1;
  int* pinned = nullptr;
  OK(hipHostMalloc(&pinned, sizeof *pinned));
  OK(hipMemcpyToSymbol(hidden, &pinned, sizeof pinned));
  *pinned = number;
  runCase(argc, argv,
          {{"adjacent", adjacent},
           {"changing", changing},
           {"sparse", sparse},
           {"backwards", backwards},
           {"stored-pointer", storedPointer}});
  return hipDeviceSynchronize();
}
