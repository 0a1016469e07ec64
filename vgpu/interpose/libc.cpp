// The driver's device files and topology. Any other path or descriptor goes straight to libc.
#undef _FORTIFY_SOURCE  // which defines open inline

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdarg>
#include <cstring>

#include "driver/driver.h"
#include "driver/settings.h"
#include "interpose/interpose.h"

// Takes no lock, so it is safe in a signal handler and after fork.
#define NEXT(function)                                                                  \
  [] {                                                                                  \
    static std::atomic<void*> next{nullptr};                                            \
    if (!next.load(std::memory_order_relaxed)) next = dlsym(RTLD_NEXT, #function);      \
    return reinterpret_cast<decltype(&function)>(next.load(std::memory_order_relaxed)); \
  }()

namespace vgpu {
namespace {

const char* after(std::string_view prefix, const char* path) {
  // libc declares its paths non-null, yet answers null with an error.
  const char* volatile checked = path;
  return checked && strncmp(path, prefix.data(), prefix.size()) == 0 ? path + prefix.size() : nullptr;
}

const char* topologyName(const char* path) {
  const char* name = after("/sys/devices/virtual/kfd/kfd/topology/", path);
  return name ? name : after("/sys/class/kfd/kfd/topology/", path);
}

bool isControlDevice(const char* path) {
  const char* rest = after("/dev/kfd", path);
  return rest && !*rest;
}

std::optional<u32> renderDeviceIndex(const char* path) {
  const char* minor = after("/dev/dri/renderD", path);
  if (!minor) return std::nullopt;
  const u32 index = strtoul(minor, nullptr, 10) - kFirstRenderMinor;
  return index < kMaxGpus ? std::optional(index) : std::nullopt;
}

bool isVirtual(const char* path) {
  return isControlDevice(path) || renderDeviceIndex(path) || topologyName(path);
}

int openTopologyFile(const char* name) {
  std::optional<std::string> text = topologyFile(name);
  if (!text) throw kfd::Refusal{ENOENT};
  int fd = memfd_create("hipx-vgpu-topology", MFD_CLOEXEC);
  if (fd < 0) throw kfd::Refusal{errno};
  if (pwrite(fd, text->data(), text->size(), 0) != static_cast<ssize_t>(text->size())) {
    close(fd);
    throw kfd::Refusal{ENOMEM};
  }
  return fd;
}

int openVirtual(const char* path) {
  int fd = -1;
  int error = errorOf([&] {
    if (const char* name = topologyName(path)) {
      fd = openTopologyFile(name);
    } else if (std::optional<u32> index = renderDeviceIndex(path)) {
      fd = Driver::instance().openRenderDevice(*index);
    } else {
      fd = Driver::instance().openControlDevice();
    }
  });
  if (error) errno = error;
  return fd;
}

FILE* openVirtualStream(const char* path, const char* mode) {
  int fd = openVirtual(path);
  if (fd < 0) return nullptr;
  FILE* stream = fdopen(fd, mode);
  if (!stream) close(fd);
  return stream;
}

// The runtime lists one folder, "nodes", and only to count them. Any real folder can lend it a DIR.
struct NodeListing {
  std::atomic<DIR*> folder{nullptr};
  u32 listed = 0;
  dirent entry{};
} nodeListing;

}  // namespace
}  // namespace vgpu

using namespace vgpu;

VGPU_EXPORT int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  return isVirtual(path) ? openVirtual(path) : NEXT(open)(path, flags, mode);
}

VGPU_EXPORT FILE* fopen(const char* path, const char* mode) {
  return isVirtual(path) ? openVirtualStream(path, mode) : NEXT(fopen)(path, mode);
}

// On x86-64 these are the same functions in libc too.
VGPU_EXPORT int open64(const char* path, int flags, ...) __attribute__((alias("open")));
VGPU_EXPORT FILE* fopen64(const char* path, const char* mode) __attribute__((alias("fopen")));

VGPU_EXPORT DIR* opendir(const char* path) {
  const char* name = topologyName(path);
  if (!name) return NEXT(opendir)(path);
  if (strcmp(name, "nodes") != 0) {
    errno = ENOENT;
    return nullptr;
  }
  nodeListing.listed = 0;
  return nodeListing.folder = NEXT(opendir)("/");
}

VGPU_EXPORT dirent* readdir(DIR* folder) {
  if (folder != nodeListing.folder) return NEXT(readdir)(folder);
  if (nodeListing.listed > settings().gpuCount) return nullptr;
  nodeListing.entry.d_type = DT_DIR;
  snprintf(nodeListing.entry.d_name, sizeof nodeListing.entry.d_name, "%u", nodeListing.listed++);
  return &nodeListing.entry;
}

VGPU_EXPORT int closedir(DIR* folder) {
  if (folder == nodeListing.folder) nodeListing.folder = nullptr;
  return NEXT(closedir)(folder);
}

VGPU_EXPORT int ioctl(int fd, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  Driver* driver = _IOC_TYPE(request) == kfd::kIoctlType ? Driver::instanceIfStarted() : nullptr;
  if (!driver || !driver->owns(fd)) return NEXT(ioctl)(fd, request, argument);

  const u32 number = _IOC_NR(request);
  const int error = errorOf([&] { driver->serve(static_cast<kfd::Request>(number), argument); });
  if (!error) return 0;
  logLine("ioctl %#x refused: %s", number, strerror(error));
  errno = error;
  return -1;
}
