// The driver's devices, and its files under /sys. Any other path or descriptor goes straight to libc.
#undef _FORTIFY_SOURCE  // which defines open inline

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdarg>
#include <cstring>

#include "driver/driver.h"
#include "driver/settings.h"
#include "driver/system_files.h"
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

std::optional<u32> renderDeviceIndex(const char* path) {
  const char* minor = afterPrefix("/dev/dri/renderD", path);
  if (!minor) return std::nullopt;
  const u32 index = strtoul(minor, nullptr, 10) - kFirstRenderMinor;
  return index < kMaxGpus ? std::optional(index) : std::nullopt;
}

bool isVirtual(const char* path) {
  return isControlDevice(path) || renderDeviceIndex(path) || isSystemFile(path);
}

// Runs `call` on the file, and returns its result, or -1 with errno set.
template <class Call>
int withSystemFile(const char* path, const Call& call) {
  int result = -1;
  const int error = errorOf([&] {
    const SystemFile* file = findSystemFile(path);
    if (!file) throw kfd::Refusal{ENOENT};
    result = call(*file);
  });
  if (error) errno = error;
  return result;
}

int openText(const SystemFile& file) {
  if (file.kind != SystemFile::Kind::Text) throw kfd::Refusal{EISDIR};
  int fd = memfd_create("hipx-vgpu-file", MFD_CLOEXEC);
  if (fd < 0) throw kfd::Refusal{errno};
  if (pwrite(fd, file.text.data(), file.text.size(), 0) != static_cast<ssize_t>(file.text.size())) {
    close(fd);
    throw kfd::Refusal{ENOMEM};
  }
  return fd;
}

FILE* openVirtualStream(const char* path, const char* mode) {
  int fd = openVirtual(path);
  if (fd < 0) return nullptr;
  FILE* stream = fdopen(fd, mode);
  if (!stream) close(fd);
  return stream;
}

// An open folder of the driver's. A real folder lends it a DIR.
struct Listing {
  std::atomic<DIR*> handle{nullptr};
  const SystemFile* folder = nullptr;
  size_t listed = 0;
  dirent entry{};
};

// A fixed number, so that readdir on other folders takes no lock.
Listing listings[32];

Listing* listingOf(const DIR* handle) {
  for (Listing& listing : listings) {
    if (listing.handle.load(std::memory_order_relaxed) == handle) return &listing;
  }
  return nullptr;
}

DIR* openListing(const SystemFile& folder) {
  if (folder.kind != SystemFile::Kind::Folder) throw kfd::Refusal{ENOTDIR};
  DIR* const handle = NEXT(opendir)("/");
  if (!handle) throw kfd::Refusal{errno};
  for (Listing& listing : listings) {
    if (DIR* unused = nullptr; !listing.handle.compare_exchange_strong(unused, handle)) continue;
    listing.folder = &folder;
    listing.listed = 0;
    return handle;
  }
  NEXT(closedir)(handle);
  throw kfd::Refusal{EMFILE};
}

}  // namespace

bool isControlDevice(const char* path) {
  const char* rest = afterPrefix("/dev/kfd", path);
  return rest && !*rest;
}

int openVirtual(const char* path) {
  if (isSystemFile(path)) return withSystemFile(path, openText);
  int fd = -1;
  const int error = errorOf([&] {
    const std::optional<u32> index = renderDeviceIndex(path);
    fd = index ? Driver::instance().openRenderDevice(*index) : Driver::instance().openControlDevice();
  });
  if (error) errno = error;
  return fd;
}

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

VGPU_EXPORT DIR* opendir(const char* path) {
  if (!isSystemFile(path)) return NEXT(opendir)(path);
  DIR* handle = nullptr;
  withSystemFile(path, [&](const SystemFile& folder) {
    handle = openListing(folder);
    return 0;
  });
  return handle;
}

VGPU_EXPORT dirent* readdir(DIR* handle) {
  Listing* listing = listingOf(handle);
  if (!listing) return NEXT(readdir)(handle);
  const std::vector<std::string>& names = listing->folder->names;
  if (listing->listed == names.size()) return nullptr;
  listing->entry.d_ino = ++listing->listed;
  snprintf(listing->entry.d_name, sizeof listing->entry.d_name, "%s", names[listing->listed - 1].c_str());
  return &listing->entry;
}

VGPU_EXPORT int closedir(DIR* handle) {
  if (Listing* listing = listingOf(handle)) listing->handle = nullptr;
  return NEXT(closedir)(handle);
}

VGPU_EXPORT int stat(const char* path, struct stat* status) noexcept {
  if (!isSystemFile(path)) return NEXT(stat)(path, status);
  return withSystemFile(path, [&](const SystemFile& file) {
    *status = {};
    status->st_mode = file.kind == SystemFile::Kind::Text ? S_IFREG | 0444 : S_IFDIR | 0555;
    status->st_nlink = 1;
    status->st_size = static_cast<off_t>(file.text.size());
    return 0;
  });
}

VGPU_EXPORT ssize_t readlink(const char* path, char* text, size_t size) noexcept {
  if (!isSystemFile(path)) return NEXT(readlink)(path, text, size);
  return withSystemFile(path, [&](const SystemFile& file) {
    if (file.link.empty()) throw kfd::Refusal{EINVAL};
    return static_cast<int>(file.link.copy(text, size));
  });
}

// On x86-64 these are the same functions in libc too.
VGPU_EXPORT int open64(const char* path, int flags, ...) __attribute__((alias("open")));
VGPU_EXPORT FILE* fopen64(const char* path, const char* mode) __attribute__((alias("fopen")));
VGPU_EXPORT dirent64* readdir64(DIR* handle) { return reinterpret_cast<dirent64*>(readdir(handle)); }
VGPU_EXPORT int stat64(const char* path, struct stat64* status) noexcept {
  return stat(path, reinterpret_cast<struct stat*>(status));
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
