// What the runtimes ask of libdrm: a GPU's name and clock, and mappings for virtual memory management.
// Calls about a real GPU, such as a graphics driver makes, go to the real library.
#include <dlfcn.h>
#include <unistd.h>

#include <cstring>

#include "driver/driver.h"
#include "driver/settings.h"
#include "interpose/interpose.h"

#define REAL(function) reinterpret_cast<decltype(&function)>(realFunction(#function))

namespace vgpu {
namespace {

void* realFunction(const char* name) {
  if (void* next = dlsym(RTLD_NEXT, name)) return next;
  // That misses a library that was loaded for a plug-in alone.
  const char* library = strncmp(name, "drm", 3) == 0 ? "libdrm.so.2" : "libdrm_amdgpu.so.1";
  void* handle = dlopen(library, RTLD_LAZY);
  if (void* function = handle ? dlsym(handle, name) : nullptr) return function;
  report("%s was called for a real GPU, but there is no %s that has it", name, library);
  _exit(127);  // as the dynamic linker would
}

// libdrm's own objects start with a reference count, which never comes near this.
constexpr u32 kVirtualTag = 0xf17c90a0;

struct Device {
  u32 tag;
  Gpu& gpu;
  // Where libdrm keeps it. Under RTLD_DEEPBIND, ROCr 7.2 finds libdrm's own amdgpu_device_get_fd before it
  // opens anything, and so before its imports can be bound.
  int fd;
};

struct BufferObject {
  u32 tag;
  u32 handle;
  Gpu& gpu;
  std::shared_ptr<Buffer> buffer;
  std::map<u64, const u8*> mappedAt;
};

template <class Object>
bool isVirtual(const Object* object) {
  return object && object->tag == kVirtualTag;
}

bool isVirtual(int fd) { return Driver::instanceIfStarted() && Driver::instanceIfStarted()->owns(fd); }

struct GpuInfo {
  u32 deviceId, revision, externalRevision, family;
  u64 flags, engineKilohertz, memoryKilohertz;
  u32 shaderEngines, arraysPerEngine, graphicsFields[6];
  u32 clockKilohertz, laterFields[85];
};

struct ImportResult {
  BufferObject* object;
  u64 size;
};

}  // namespace
}  // namespace vgpu

using namespace vgpu;

VGPU_EXPORT int drmOpenRender(int minor) {
  const u32 index = minor - kFirstRenderMinor;
  if (index >= kMaxGpus) return REAL(drmOpenRender)(minor);
  int fd = -1;
  int error = errorOf([&] { fd = Driver::instance().openRenderDevice(index); });
  return error ? -error : fd;
}

VGPU_EXPORT int drmClose(int fd) { return isVirtual(fd) ? close(fd) : REAL(drmClose)(fd); }

VGPU_EXPORT int drmCommandWriteRead(int fd, unsigned long command, void* data, unsigned long size) {
  if (!isVirtual(fd)) return REAL(drmCommandWriteRead)(fd, command, data, size);
  constexpr unsigned long kGetMmapOffset = 1;
  if (command != kGetMmapOffset) return -EINVAL;
  return -errorOf(
      [&] { *static_cast<u64*>(data) = Driver::instance().buffer(*static_cast<u32*>(data))->mmapOffset(); });
}

VGPU_EXPORT int amdgpu_device_initialize(int fd, u32* major, u32* minor, Device** device) {
  if (!isVirtual(fd)) return REAL(amdgpu_device_initialize)(fd, major, minor, device);
  *major = 3;
  *minor = 49;
  return -errorOf([&] {
    Gpu& gpu = Driver::instance().gpuOfRenderDevice(fd);
    *device = new Device{kVirtualTag, gpu, Driver::instance().openRenderDevice(gpu.id - kFirstGpuId)};
  });
}

VGPU_EXPORT int amdgpu_device_deinitialize(Device* device) {
  if (!isVirtual(device)) return REAL(amdgpu_device_deinitialize)(device);
  close(device->fd);
  delete device;
  return 0;
}

VGPU_EXPORT int amdgpu_device_get_fd(Device* device) {
  return isVirtual(device) ? device->fd : REAL(amdgpu_device_get_fd)(device);
}

VGPU_EXPORT const char* amdgpu_get_marketing_name(Device* device) {
  if (!isVirtual(device)) return REAL(amdgpu_get_marketing_name)(device);
  static const std::string& name = *new std::string(std::string("hipx virtual ") + target().name);
  return name.c_str();
}

VGPU_EXPORT int amdgpu_query_gpu_info(Device* device, GpuInfo* info) {
  if (!isVirtual(device)) return REAL(amdgpu_query_gpu_info)(device, info);
  *info = {};
  info->family = target().family;
  info->engineKilohertz = kEngineClockMhz * 1000;
  info->shaderEngines = target().shaderEngines();
  info->arraysPerEngine = target().arraysPerEngine;
  info->clockKilohertz = kGpuClockHz / 1000;
  return 0;
}

VGPU_EXPORT int amdgpu_bo_import(Device* device, int type, u32 shared, ImportResult* result) {
  if (!isVirtual(device)) return REAL(amdgpu_bo_import)(device, type, shared, result);
  constexpr int kDmaBufferFd = 2;
  if (type != kDmaBufferFd) return -EINVAL;
  return -errorOf([&] {
    const u32 handle = Driver::instance().importDmaBuffer(shared);
    result->object =
        new BufferObject{kVirtualTag, handle, device->gpu, Driver::instance().buffer(handle), {}};
    result->size = result->object->buffer->mapping().size;
  });
}

VGPU_EXPORT int amdgpu_bo_export(BufferObject* object, int type, u32* shared) {
  if (!isVirtual(object)) return REAL(amdgpu_bo_export)(object, type, shared);
  constexpr int kDriverHandle = 1;
  if (type != kDriverHandle) return -EINVAL;
  *shared = object->handle;
  return 0;
}

VGPU_EXPORT int amdgpu_bo_free(BufferObject* object) {
  if (!isVirtual(object)) return REAL(amdgpu_bo_free)(object);
  for (auto [address, host] : object->mappedAt) object->gpu.memory.unmap(address, host);
  delete object;
  return 0;
}

VGPU_EXPORT int amdgpu_bo_va_op(BufferObject* object, u64 offset, u64 size, u64 address, u64 flags,
                                u32 operation) {
  if (!isVirtual(object)) return REAL(amdgpu_bo_va_op)(object, offset, size, address, flags, operation);
  constexpr u32 kMap = 1, kUnmap = 2;
  constexpr u64 kReadable = 1 << 1, kWritable = 1 << 2;
  Mapping mapping = object->buffer->mapping();
  if (offset > mapping.size || size > mapping.size - offset) return -EINVAL;
  mapping.address = address;
  mapping.size = size;
  mapping.host += offset;
  mapping.writable = flags & kWritable;

  if (operation == kUnmap) {
    object->gpu.memory.unmap(address, mapping.host);
    object->mappedAt.erase(address);
    return 0;
  }
  if (operation != kMap) return -EINVAL;
  if (!(flags & (kReadable | kWritable))) return 0;
  return -errorOf([&] {
    if (!object->gpu.memory.map(mapping)) throw kfd::Refusal{EINVAL};
    object->mappedAt[address] = mapping.host;
  });
}

// These three serve sharing between processes, which is not modelled.

VGPU_EXPORT int amdgpu_bo_cpu_map(BufferObject* object, void** host) {
  return isVirtual(object) ? -ENOSYS : REAL(amdgpu_bo_cpu_map)(object, host);
}

VGPU_EXPORT int amdgpu_bo_query_info(BufferObject* object, void* info) {
  return isVirtual(object) ? -ENOSYS : REAL(amdgpu_bo_query_info)(object, info);
}

VGPU_EXPORT int amdgpu_bo_set_metadata(BufferObject* object, void* metadata) {
  return isVirtual(object) ? -ENOSYS : REAL(amdgpu_bo_set_metadata)(object, metadata);
}
