#include "support.h"

__device__ char symbol[64];

namespace {

// Each copy has a size of its own, by which the test knows it.
void copies() {
  char* device = upload(std::vector<char>(4096));
  char* other = upload(std::vector<char>(4096));
  char* pinned = nullptr;
  char* managed = nullptr;
  std::vector<char> pageable(4096);
  std::vector<char> registered(4096);
  hipStream_t stream = newStream();
  CHECK(hipHostMalloc(&pinned, 4096));
  CHECK(hipMallocManaged(&managed, 4096));
  CHECK(hipHostRegister(registered.data(), 4096, 0));
  char* host = pageable.data();
  std::printf("%llu\n", reinterpret_cast<unsigned long long>(stream));

  CHECK(hipMemcpy(device, host, 1, hipMemcpyDefault));
  CHECK(hipMemcpy(host, device + 8, 2, hipMemcpyDefault));
  CHECK(hipMemcpy(other, device, 3, hipMemcpyDefault));
  CHECK(hipMemcpy(pinned, host, 4, hipMemcpyDefault));
  CHECK(hipMemcpyAsync(device, pinned, 5, hipMemcpyDefault, stream));
  CHECK(hipMemcpyAsync(pinned, device, 6, hipMemcpyDeviceToDevice, stream));
  CHECK(hipMemcpyWithStream(managed, registered.data(), 7, hipMemcpyDefault, stream));
  CHECK(hipMemcpy_spt(device, host, 8, hipMemcpyDefault));
  CHECK(hipMemcpyHtoD(device, host, 9));
  CHECK(hipMemcpyDtoHAsync(pinned, device, 10, stream));
  CHECK(hipMemcpyPeer(other, 0, device, 0, 11));
  CHECK(hipMemcpyToSymbol(HIP_SYMBOL(symbol), host, 12, 4));
  CHECK(hipMemcpyFromSymbol(host, HIP_SYMBOL(symbol), 13));
  CHECK(hipMemcpy2D(device, 64, host, 32, 7, 2, hipMemcpyDefault));
  hip_Memcpy2D plane{};
  plane.srcMemoryType = hipMemoryTypeDevice;
  plane.srcDevice = device;
  plane.srcPitch = plane.dstPitch = 64;
  plane.srcXInBytes = plane.srcY = 1;
  plane.dstMemoryType = hipMemoryTypeHost;
  plane.dstHost = host;
  plane.WidthInBytes = 5;
  plane.Height = 3;
  CHECK(hipMemcpyParam2D(&plane));
  hipMemcpy3DParms volume{};
  volume.srcPtr = {device, 16, 16, 4};
  volume.dstPtr = {other, 32, 32, 8};
  volume.dstPos = {1, 1, 1};
  volume.extent = {4, 2, 2};
  volume.kind = hipMemcpyDeviceToDevice;
  CHECK(hipMemcpy3DAsync(&volume, stream));
#if HIP_AT_LEAST(7, 2)
  void* destinations[] = {device, pinned};
  void* sources[] = {pinned, other};
  size_t sizes[] = {17, 18};
  size_t failed = 0;
  CHECK(hipMemcpyBatchAsync(destinations, sources, sizes, 2, nullptr, nullptr, 0, &failed, stream));
#endif
  CHECK(hipDeviceSynchronize());
  CHECK(hipHostUnregister(registered.data()));
}

void fills() {
  char* device = upload(std::vector<char>(4096));
  CHECK(hipMemset(device, 0x101, 3));
  CHECK(hipMemsetD16Async(device + 16, 0x202, 3, newStream()));
  CHECK(hipMemsetD32(device + 32, -1, 3));
  CHECK(hipMemset2D(device + 64, 16, 4, 5, 3));
  CHECK(hipMemset3D({device + 256, 16, 16, 4}, 5, {4, 2, 2}));
}

void changes() {
  short* device = nullptr;
  CHECK(hipMalloc(&device, 6));
  size_t size = 0;
  CHECK(hipMemPtrGetInfo(device, &size));
  const short values[] = {1, 2, 3, 4};
  CHECK(hipMemsetD16(device, 7, 2));
  CHECK(hipMemcpy(device, values, 4, hipMemcpyHostToDevice));
  std::printf("%zu bytes\n", size);
  print(device, size / sizeof(short));
  std::printf("%s\n", hipGetErrorName(hipFree(device)));
}

void allocations() {
  void* memory = nullptr;
  hipStream_t stream = newStream();
  size_t pitch = 0;
  CHECK(hipMalloc(&memory, 100));
  CHECK(hipFree(memory));
  (void)hipFree(memory);
  CHECK(hipFree(nullptr));
  CHECK(hipMalloc(&memory, 0));
  (void)hipMalloc(&memory, size_t{1} << 50);
  CHECK(hipMallocPitch(&memory, &pitch, 10, 3));
  CHECK(hipFree(memory));
  hipPitchedPtr volume{};
  CHECK(hipMalloc3D(&volume, {10, 3, 2}));
  CHECK(hipFree(volume.ptr));
  CHECK(hipMallocManaged(&memory, 200));
  CHECK(hipFree(memory));
  CHECK(hipHostMalloc(&memory, 300));
  CHECK(hipHostFree(memory));
  CHECK(hipMallocAsync(&memory, 400, stream));
  CHECK(hipFreeAsync(memory, stream));
  std::vector<char> own(500);
  CHECK(hipHostRegister(own.data(), own.size(), 0));
  CHECK(hipHostUnregister(own.data()));
  std::printf("%zu\n", pitch);
}

#if HIP_AT_LEAST(6, 4)
void mapped() {
  constexpr size_t kSize = 2 << 20;
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.location = {hipMemLocationTypeDevice, 0};
  const hipMemAccessDesc access{properties.location, hipMemAccessFlagsProtReadWrite};
  hipMemGenericAllocationHandle_t handle = nullptr;
  void* memory = nullptr;
  CHECK(hipMemCreate(&handle, kSize, &properties, 0));
  CHECK(hipMemAddressReserve(&memory, kSize, 0, nullptr, 0));
  CHECK(hipMemMap(memory, kSize, 0, handle, 0));
  CHECK(hipMemSetAccess(memory, kSize, &access, 1));
  CHECK(hipMemset(memory, 6, 2));
  CHECK(hipMemUnmap(memory, kSize));
}
#endif

void* kept = nullptr;

__attribute__((noinline)) void forgetful(size_t size) { CHECK(hipMalloc(&kept, size)); }

void leaks() {
  forgetful(4096);
  CHECK(hipFree(kept));
  for (volatile int round = 0; round < 3; round = round + 1) forgetful(1000);
  CHECK(hipHostMalloc(&kept, 64));
}

// Takes 100 MiB at a time until it is refused.
void greedy() {
  constexpr size_t kMiB = 1 << 20;
  const auto report = [] {
    size_t available = 0;
    size_t total = 0;
    hipDeviceProp_t properties{};
    CHECK(hipMemGetInfo(&available, &total));
    CHECK(hipGetDeviceProperties(&properties, 0));
    std::printf("%zu of %zu (%zu)\n", available / kMiB, total / kMiB, properties.totalGlobalMem / kMiB);
  };
  report();
  int count = 0;
  for (void* next = nullptr; count < 5 && hipMalloc(&next, 100 * kMiB) == hipSuccess; count++) kept = next;
  std::printf("%d, then %s\n", count, hipGetErrorName(hipGetLastError()));
  report();
  CHECK(hipFree(kept));
  CHECK(hipMalloc(&kept, 150 * kMiB));
  report();
}

}  // namespace

int main(int, char** argv) {
  return runCase(argv, {{"copies", copies},
                        {"fills", fills},
                        {"changes", changes},
                        {"allocations", allocations},
#if HIP_AT_LEAST(6, 4)
                        {"mapped", mapped},
#endif
                        {"leaks", leaks},
                        {"greedy", greedy}});
}
