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
  OK(hipHostMalloc(&pinned, 4096));
  OK(hipMallocManaged(&managed, 4096));
  OK(hipHostRegister(registered.data(), 4096, 0));
  char* host = pageable.data();
  std::printf("%llu\n", reinterpret_cast<unsigned long long>(stream));

  OK(hipMemcpy(device, host, 1, hipMemcpyDefault));
  OK(hipMemcpy(host, device + 8, 2, hipMemcpyDefault));
  OK(hipMemcpy(other, device, 3, hipMemcpyDefault));
  OK(hipMemcpy(pinned, host, 4, hipMemcpyDefault));
  OK(hipMemcpyAsync(device, pinned, 5, hipMemcpyDefault, stream));
  OK(hipMemcpyAsync(pinned, device, 6, hipMemcpyDeviceToDevice, stream));
  OK(hipMemcpyWithStream(managed, registered.data(), 7, hipMemcpyDefault, stream));
  OK(hipMemcpy_spt(device, host, 8, hipMemcpyDefault));
  OK(hipMemcpyHtoD(device, host, 9));
  OK(hipMemcpyDtoHAsync(pinned, device, 10, stream));
  OK(hipMemcpyPeer(other, 0, device, 0, 11));
  OK(hipMemcpyToSymbol(HIP_SYMBOL(symbol), host, 12, 4));
  OK(hipMemcpyFromSymbol(host, HIP_SYMBOL(symbol), 13));
  OK(hipMemcpy2D(device, 64, host, 32, 7, 2, hipMemcpyDefault));
  hip_Memcpy2D plane{};
  plane.srcMemoryType = hipMemoryTypeDevice;
  plane.srcDevice = device;
  plane.srcPitch = plane.dstPitch = 64;
  plane.srcXInBytes = plane.srcY = 1;
  plane.dstMemoryType = hipMemoryTypeHost;
  plane.dstHost = host;
  plane.WidthInBytes = 5;
  plane.Height = 3;
  OK(hipMemcpyParam2D(&plane));
  hipMemcpy3DParms volume{};
  volume.srcPtr = {device, 16, 16, 4};
  volume.dstPtr = {other, 32, 32, 8};
  volume.dstPos = {1, 1, 1};
  volume.extent = {4, 2, 2};
  volume.kind = hipMemcpyDeviceToDevice;
  OK(hipMemcpy3DAsync(&volume, stream));
#if HIP_AT_LEAST(7, 2)
  void* destinations[] = {device, pinned};
  void* sources[] = {pinned, other};
  size_t sizes[] = {17, 18};
  size_t failed = 0;
  OK(hipMemcpyBatchAsync(destinations, sources, sizes, 2, nullptr, nullptr, 0, &failed, stream));
#endif
  OK(hipDeviceSynchronize());
  OK(hipHostUnregister(registered.data()));
}

void fills() {
  char* device = upload(std::vector<char>(4096));
  OK(hipMemset(device, 0x101, 3));
  OK(hipMemsetD16Async(device + 16, 0x202, 3, newStream()));
  OK(hipMemsetD32(device + 32, -1, 3));
  OK(hipMemset2D(device + 64, 16, 4, 5, 3));
  OK(hipMemset3D({device + 256, 16, 16, 4}, 5, {4, 2, 2}));
}

void changes() {
  short* device = nullptr;
  OK(hipMalloc(&device, 6));
  size_t size = 0;
  OK(hipMemPtrGetInfo(device, &size));
  const short values[] = {1, 2, 3, 4};
  OK(hipMemsetD16(device, 7, 2));
  OK(hipMemcpy(device, values, 4, hipMemcpyHostToDevice));
  std::printf("%zu bytes\n", size);
  print(device, size / sizeof(short));
  std::printf("%s\n", hipGetErrorName(hipFree(device)));
}

void allocations() {
  void* memory = nullptr;
  hipStream_t stream = newStream();
  size_t pitch = 0;
  OK(hipMalloc(&memory, 100));
  OK(hipFree(memory));
  (void)hipFree(memory);
  OK(hipFree(nullptr));
  OK(hipMalloc(&memory, 0));
  (void)hipMalloc(&memory, size_t{1} << 50);
  OK(hipMallocPitch(&memory, &pitch, 10, 3));
  OK(hipFree(memory));
  hipPitchedPtr volume{};
  OK(hipMalloc3D(&volume, {10, 3, 2}));
  OK(hipFree(volume.ptr));
  OK(hipMallocManaged(&memory, 200));
  OK(hipFree(memory));
  OK(hipHostMalloc(&memory, 300));
  OK(hipHostFree(memory));
  OK(hipMallocAsync(&memory, 400, stream));
  OK(hipFreeAsync(memory, stream));
  std::vector<char> own(500);
  OK(hipHostRegister(own.data(), own.size(), 0));
  OK(hipHostUnregister(own.data()));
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
  OK(hipMemCreate(&handle, kSize, &properties, 0));
  OK(hipMemAddressReserve(&memory, kSize, 0, nullptr, 0));
  OK(hipMemMap(memory, kSize, 0, handle, 0));
  OK(hipMemSetAccess(memory, kSize, &access, 1));
  OK(hipMemset(memory, 6, 2));
  OK(hipMemUnmap(memory, kSize));
}
#endif

void* kept = nullptr;

__attribute__((noinline)) void forgetful(size_t size) { OK(hipMalloc(&kept, size)); }

void leaks() {
  forgetful(4096);
  OK(hipFree(kept));
  for (volatile int round = 0; round < 3; round = round + 1) forgetful(1000);
  OK(hipHostMalloc(&kept, 64));
}

// Takes 100 MiB at a time until it is refused.
void greedy() {
  constexpr size_t kMiB = 1 << 20;
  const auto report = [] {
    size_t available = 0;
    size_t total = 0;
    hipDeviceProp_t properties{};
    OK(hipMemGetInfo(&available, &total));
    OK(hipGetDeviceProperties(&properties, 0));
    std::printf("%zu of %zu (%zu)\n", available / kMiB, total / kMiB, properties.totalGlobalMem / kMiB);
  };
  report();
  int count = 0;
  for (void* next = nullptr; count < 5 && hipMalloc(&next, 100 * kMiB) == hipSuccess; count++) kept = next;
  std::printf("%d, then %s\n", count, hipGetErrorName(hipGetLastError()));
  report();
  OK(hipFree(kept));
  OK(hipMalloc(&kept, 150 * kMiB));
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
