// Calls each function that copies, fills, allocates or frees. Around each call it prints "call SYMBOL" and
// "expect TEXT", where TEXT is what every-memory-function-tool.ts should have printed in between.
//
// No two numbers of a call are the same, so that parameters which have each other's role show. It is in C,
// where no overload hides a function's type.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

#include "../../session/cases.h"

#define HIP_AT_LEAST(major, minor) (HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR >= (major) * 100 + (minor))

#define CALL_SYMBOL(function, symbol, arguments, ...)                       \
  do {                                                                      \
    __typeof__(function)* const exported = dlsym(RTLD_DEFAULT, symbol);     \
    if (exported == NULL) break;                                            \
    printf("call %s\n", symbol);                                            \
    const hipError_t result = exported arguments;                           \
    if (result != hipSuccess) printf("gave %s\n", hipGetErrorName(result)); \
    printf("expect " __VA_ARGS__);                                          \
    puts("");                                                               \
  } while (0)

// Also calls the per-thread twin, where there is one. What follows the arguments is given to printf.
#define CALL(function, arguments, ...)                               \
  do {                                                               \
    CALL_SYMBOL(function, #function, arguments, __VA_ARGS__);        \
    CALL_SYMBOL(function, #function "_spt", arguments, __VA_ARGS__); \
  } while (0)

#define WITH_STREAM(...) (__VA_ARGS__, stream)

#define CALL_AND_ASYNC(function, arguments, expected) \
  CALL(function, arguments, expected);                \
  CALL(function##Async, WITH_STREAM arguments, expected " async on a stream")

const void* deviceSymbol(void);

static hipStream_t stream;

// The tool names them by their sizes.
static void *deviceIn, *deviceOut, *hostIn, *hostOut;
static struct hipArray *arrayIn, *arrayOut;

// What the program is left with where the tool skips the allocation.
static void* const neverMade = (void*)0xa0;

static void copyRows(void) {
  const void* symbol = deviceSymbol();
  CALL_AND_ASYNC(hipMemcpy, (deviceOut, hostIn, 11, hipMemcpyHostToDevice), "hostIn to deviceOut 11x1x1");
  CALL(hipMemcpyWithStream, (hostOut, deviceIn, 11, hipMemcpyDeviceToHost, stream),
       "deviceIn to hostOut 11x1x1 on a stream");
  CALL_AND_ASYNC(hipMemcpyHtoD, (deviceOut, hostIn, 11), "hostIn to deviceOut 11x1x1");
  CALL_AND_ASYNC(hipMemcpyDtoH, (hostOut, deviceIn, 11), "deviceIn to hostOut 11x1x1");
  CALL_AND_ASYNC(hipMemcpyDtoD, (deviceOut, deviceIn, 11), "deviceIn to deviceOut 11x1x1");
  CALL_AND_ASYNC(hipMemcpyPeer, (deviceOut, 0, deviceIn, 0, 11), "deviceIn to deviceOut 11x1x1");
  CALL_AND_ASYNC(hipMemcpyToSymbol, (symbol, hostIn, 11, 7, hipMemcpyHostToDevice),
                 "hostIn to symbol+7 11x1x1");
  CALL_AND_ASYNC(hipMemcpyFromSymbol, (hostOut, symbol, 11, 7, hipMemcpyDeviceToHost),
                 "symbol+7 to hostOut 11x1x1");
#if HIP_AT_LEAST(7, 2)
  void* destinations[] = {deviceOut, hostOut};
  void* sources[] = {hostIn, deviceIn};
  size_t sizes[] = {11, 13};
  size_t failed = 0;
  CALL(hipMemcpyBatchAsync, (destinations, sources, sizes, 2, NULL, NULL, 0, &failed, stream),
       "hostIn to deviceOut 11x1x1 async on a stream; deviceIn to hostOut 13x1x1 async on a stream");
#endif
}

// Of both places that the driver's structs have for an end, its type chooses one.
#define DRIVER_PLANE                                                                                  \
  .srcHost = hostIn, .srcDevice = deviceIn, .srcArray = arrayIn, .srcXInBytes = 4, .srcY = 1,         \
  .srcPitch = 32, .dstHost = hostOut, .dstDevice = deviceOut, .dstArray = arrayOut, .dstXInBytes = 8, \
  .dstY = 2, .dstPitch = 64, .WidthInBytes = 12, .Height = 3

static void copyPlanes(void) {
  CALL_AND_ASYNC(hipMemcpy2D, (deviceOut, 64, hostIn, 32, 12, 3, hipMemcpyHostToDevice),
                 "hostIn/32 to deviceOut/64 12x3x1");
  hip_Memcpy2D plane = {DRIVER_PLANE, .srcMemoryType = hipMemoryTypeHost,
                        .dstMemoryType = hipMemoryTypeDevice};
  CALL_AND_ASYNC(hipMemcpyParam2D, (&plane), "hostIn+36/32 to deviceOut+136/64 12x3x1");
  plane.srcMemoryType = hipMemoryTypeDevice;
  CALL(hipDrvMemcpy2DUnaligned, (&plane), "deviceIn+36/32 to deviceOut+136/64 12x3x1");
  plane.dstMemoryType = hipMemoryTypeArray;
  CALL(hipMemcpyParam2D, (&plane), "deviceIn+36/32 to arrayOut 12x3x1");
  plane.srcMemoryType = hipMemoryTypeArray;
  plane.dstMemoryType = hipMemoryTypeHost;
  CALL(hipMemcpyParam2D, (&plane), "arrayIn to hostOut+136/64 12x3x1");
}

#define VOLUME                                                                             \
  .srcPtr = {deviceIn, 32, 28, 9}, .srcPos = {4, 1, 6}, .dstPtr = {deviceOut, 64, 60, 10}, \
  .dstPos = {8, 2, 7}, .extent = {12, 3, 5}
#define VOLUME_TEXT "deviceIn+1764/32/288 to deviceOut+4616/64/640 12x3x5"

static void copyVolumes(void) {
  const hipMemcpy3DParms volume = {VOLUME, .kind = hipMemcpyDeviceToDevice};
  CALL_AND_ASYNC(hipMemcpy3D, (&volume), VOLUME_TEXT);
  // With an array, the extent is in its elements.
  const hipMemcpy3DParms arrays = {.srcArray = arrayIn, .dstArray = arrayOut, .extent = {12, 3, 5}};
  CALL(hipMemcpy3D, (&arrays), "arrayIn to arrayOut 24x3x5");
  HIP_MEMCPY3D driver = {DRIVER_PLANE, .srcZ = 6, .srcHeight = 9, .dstZ = 7, .dstHeight = 10, .Depth = 5};
  driver.srcMemoryType = driver.dstMemoryType = hipMemoryTypeDevice;
  CALL_AND_ASYNC(hipDrvMemcpy3D, (&driver), VOLUME_TEXT);
#if HIP_AT_LEAST(7, 2)
  hipMemcpy3DPeerParms peer = {VOLUME};
  CALL_AND_ASYNC(hipMemcpy3DPeer, (&peer), VOLUME_TEXT);
  hipMemcpy3DBatchOp batch[] = {{.src = {hipMemcpyOperandTypePointer, {.ptr = {deviceIn, 32, 9}}},
                                 .dst = {hipMemcpyOperandTypePointer, {.ptr = {deviceOut, 64, 10}}},
                                 .extent = {12, 3, 5},
                                 .srcAccessOrder = hipMemcpySrcAccessOrderStream},
                                {.src = {hipMemcpyOperandTypeArray, {.array = {arrayIn}}},
                                 .dst = {hipMemcpyOperandTypePointer, {.ptr = {deviceOut, 64, 10}}},
                                 .extent = {11, 4, 2}}};
  size_t failed = 0;
  CALL(hipMemcpy3DBatchAsync, (1, batch, &failed, 0, stream),
       "deviceIn/32/288 to deviceOut/64/640 12x3x5 async on a stream");
  CALL(hipMemcpy3DBatchAsync, (1, batch + 1, &failed, 0, stream),
       "arrayIn to deviceOut/128/1280 22x4x2 async on a stream");
#endif
}

static void copyArrays(void) {
  CALL(hipMemcpyToArray, (arrayOut, 8, 5, hostIn, 11, hipMemcpyHostToDevice), "hostIn to arrayOut 11x1x1");
  CALL(hipMemcpyFromArray, (hostOut, arrayIn, 8, 5, 11, hipMemcpyDeviceToHost), "arrayIn to hostOut 11x1x1");
  CALL_AND_ASYNC(hipMemcpy2DToArray, (arrayOut, 8, 5, hostIn, 32, 12, 3, hipMemcpyHostToDevice),
                 "hostIn/32 to arrayOut 12x3x1");
  CALL_AND_ASYNC(hipMemcpy2DFromArray, (hostOut, 64, arrayIn, 8, 5, 12, 3, hipMemcpyDeviceToHost),
                 "arrayIn to hostOut/64 12x3x1");
  CALL(hipMemcpyHtoA, (arrayOut, 8, hostIn, 11), "hostIn to arrayOut 11x1x1");
  CALL(hipMemcpyAtoH, (hostOut, arrayIn, 8, 11), "arrayIn to hostOut 11x1x1");
#if HIP_AT_LEAST(6, 2)
  CALL(hipMemcpyHtoAAsync, (arrayOut, 8, hostIn, 11, stream), "hostIn to arrayOut 11x1x1 async on a stream");
  CALL(hipMemcpyAtoHAsync, (hostOut, arrayIn, 8, 11, stream), "arrayIn to hostOut 11x1x1 async on a stream");
  CALL(hipMemcpyDtoA, (arrayOut, 8, deviceIn, 11), "deviceIn to arrayOut 11x1x1");
  CALL(hipMemcpyAtoD, (deviceOut, arrayIn, 8, 11), "arrayIn to deviceOut 11x1x1");
  CALL(hipMemcpyAtoA, (arrayOut, 8, arrayIn, 4, 11), "arrayIn to arrayOut 11x1x1");
  CALL(hipMemcpy2DArrayToArray, (arrayOut, 8, 5, arrayIn, 4, 6, 12, 7, hipMemcpyDeviceToDevice),
       "arrayIn to arrayOut 12x7x1");
#endif
}

static void fill(void) {
  CALL_AND_ASYNC(hipMemset, (deviceOut, 7, 11), "07 to deviceOut 11x1x1");
  CALL_AND_ASYNC(hipMemsetD8, (deviceOut, 7, 11), "07 to deviceOut 11x1x1");
  CALL_AND_ASYNC(hipMemsetD16, (deviceOut, 7, 11), "0700 to deviceOut 22x1x1");
  CALL_AND_ASYNC(hipMemsetD32, (deviceOut, 7, 11), "07000000 to deviceOut 44x1x1");
  CALL_AND_ASYNC(hipMemset2D, (deviceOut, 64, 7, 12, 3), "07 to deviceOut/64 12x3x1");
  const hipPitchedPtr volume = {deviceOut, 64, 60, 10};
  const hipExtent extent = {12, 3, 5};
  CALL_AND_ASYNC(hipMemset3D, (volume, 7, extent), "07 to deviceOut/64/640 12x3x5");
#if HIP_AT_LEAST(7, 2)
  CALL_AND_ASYNC(hipMemsetD2D8, (deviceOut, 64, 7, 12, 3), "07 to deviceOut/64 12x3x1");
  CALL_AND_ASYNC(hipMemsetD2D16, (deviceOut, 64, 7, 12, 3), "0700 to deviceOut/64 24x3x1");
  CALL_AND_ASYNC(hipMemsetD2D32, (deviceOut, 64, 7, 12, 3), "07000000 to deviceOut/64 48x3x1");
#endif
}

static void allocateOnDevice(void) {
  void* made = NULL;
  size_t pitch = 0;
  CALL(hipMalloc, (&made, 100), "ask device 100; made device 100 at %p", made);
  CALL(hipFree, (made), "free device 100 at %p", made);
  CALL(hipExtMallocWithFlags, (&made, 100, hipDeviceMallocDefault), "ask device 100; made device 100 at %p",
       made);
  CALL(hipMallocManaged, (&made, 100, hipMemAttachGlobal), "ask managed 100; made managed 100 at %p", made);
  CALL(hipMallocPitch, (&made, &pitch, 12, 3), "ask device 36; made device %zu at %p", 3 * pitch, made);
  CALL(hipMemAllocPitch, (&made, &pitch, 12, 3, 4), "ask device 36; made device %zu at %p", 3 * pitch, made);
  hipPitchedPtr volume;
  CALL(hipMalloc3D, (&volume, (hipExtent){12, 3, 5}), "ask device 180; made device %zu at %p",
       15 * volume.pitch, volume.ptr);

  hipMemPool_t pool = NULL;
  OK(hipDeviceGetDefaultMemPool(&pool, 0));
  CALL(hipMallocAsync, (&made, 100, stream), "ask device 100 on a stream; made device 100 at %p on a stream",
       made);
  CALL(hipMallocFromPoolAsync, (&made, 200, pool, stream),
       "ask device 200 on a stream; made device 200 at %p on a stream", made);
  CALL(hipFreeAsync, (made, stream), "free device 200 at %p on a stream", made);
}

static void allocateOnHost(void) {
  void* made = NULL;
  CALL(hipHostMalloc, (&made, 100, hipHostMallocPortable), "ask pinned 100; made pinned 100 at %p", made);
  CALL(hipHostFree, (made), "free pinned 100 at %p", made);
  CALL(hipHostAlloc, (&made, 100, hipHostMallocPortable), "ask pinned 100; made pinned 100 at %p", made);
  CALL(hipMallocHost, (&made, 100), "ask pinned 100; made pinned 100 at %p", made);
  CALL(hipMemAllocHost, (&made, 100), "ask pinned 100; made pinned 100 at %p", made);
  CALL(hipFreeHost, (made), "free pinned 100 at %p", made);
  static char own[100];
  CALL(hipHostRegister, (own, 100, hipHostRegisterPortable), "ask registered 100; made registered 100 at %p",
       own);
  CALL(hipHostUnregister, (own), "free registered 100 at %p", own);
}

static void mapAndImport(void) {
  const size_t size = 2 << 20;
  hipMemGenericAllocationHandle_t handle = {0};
#if HIP_AT_LEAST(6, 4)
  void* place = NULL;
  const hipMemAllocationProp properties = {.type = hipMemAllocationTypePinned,
                                           .location = {hipMemLocationTypeDevice, 0}};
  OK(hipMemCreate(&handle, size, &properties, 0));
  OK(hipMemAddressReserve(&place, size, 0, NULL, 0));
  CALL(hipMemMap, (place, size, 0, handle, 0), "ask mapped %zu; made mapped %zu at %p", size, size, place);
  CALL(hipMemUnmap, (place, size), "free mapped %zu at %p", size, place);
#else  // which has no working virtual memory management
  CALL(hipMemMap, (neverMade, size, 0, handle, 0), "ask mapped %zu; made mapped %zu at 0xa0", size, size);
  CALL(hipMemUnmap, (neverMade, size), "free at 0xa0");
#endif
  void* opened = neverMade;
  CALL(hipIpcOpenMemHandle, (&opened, (hipIpcMemHandle_t){{1}}, hipIpcMemLazyEnablePeerAccess),
       "ask imported 0; made imported 0 at 0xa0");
  CALL(hipIpcCloseMemHandle, (opened), "free at 0xa0");
}

static void allocateArrays(void) {
  struct hipArray* array = NULL;
  const hipChannelFormatDesc channels = {16, 16, 16, 16, hipChannelFormatKindFloat};
  const hipExtent extent = {11, 3, 7};
  const HIP_ARRAY_DESCRIPTOR plane = {11, 3, HIP_AD_FORMAT_UNSIGNED_INT8, 4};
  HIP_ARRAY3D_DESCRIPTOR volume = {11, 3, 7, HIP_AD_FORMAT_FLOAT, 4, 0};
  CALL(hipMallocArray, (&array, &channels, 11, 3, 0), "ask array 264; made array 264 at %p", array);
  CALL(hipMalloc3DArray, (&array, &channels, extent, 0), "ask array 1848; made array 1848 at %p", array);
  CALL(hipFreeArray, (array), "free array 1848 at %p", array);
  CALL(hipArrayCreate, (&array, &plane), "ask array 132; made array 132 at %p", array);
  CALL(hipArray3DCreate, (&array, &volume), "ask array 3696; made array 3696 at %p", array);
  CALL(hipArrayDestroy, (array), "free array 3696 at %p", array);

  hipMipmappedArray_t levels = neverMade;
  CALL(hipMallocMipmappedArray, (&levels, &channels, extent, 1, 0),
       "ask array 1848; made array 1848 at 0xa0");
  CALL(hipFreeMipmappedArray, (levels), "free at 0xa0");
  CALL(hipMipmappedArrayCreate, (&levels, &volume, 1), "ask array 3696; made array 3696 at 0xa0");
  CALL(hipMipmappedArrayDestroy, (levels), "free at 0xa0");
}

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  OK(hipStreamCreate(&stream));
  OK(hipMalloc(&deviceIn, 8001));
  OK(hipMalloc(&deviceOut, 8002));
  OK(hipHostMalloc(&hostIn, 8003, 0));
  OK(hipHostMalloc(&hostOut, 8004, 0));
  const hipChannelFormatDesc twoBytes = {16, 0, 0, 0, hipChannelFormatKindUnsigned};
  if (hipMalloc3DArray(&arrayIn, &twoBytes, (hipExtent){20, 10, 10}, 0) == hipErrorNotSupported) return 77;
  OK(hipMalloc3DArray(&arrayOut, &twoBytes, (hipExtent){30, 10, 10}, 0));
  copyRows();
  copyPlanes();
  copyVolumes();
  copyArrays();
  fill();
  allocateOnDevice();
  allocateOnHost();
  mapAndImport();
  allocateArrays();
  OK(hipDeviceSynchronize());
  return 0;
}
