#include "driver/buffer.h"

#include <sys/mman.h>

#include <cerrno>

#include "driver/settings.h"

namespace vgpu {

Buffer::Buffer(const kfd::AllocateMemory& request, Gpu& gpu, BackingFile& file)
    : gpu_(gpu), file_(file), vramBytes_(request.flags & kfd::kVram ? request.size : 0) {
  if (request.size == 0) throw kfd::Refusal{EINVAL};
  if (vramBytes_ > settings().vramBytes - gpu.vramInUse) throw kfd::Refusal{ENOMEM};

  mapping_.address = request.address;
  mapping_.size = request.size;
  mapping_.writable = request.flags & kfd::kWritable;
  mapping_.executable = request.flags & kfd::kExecutable;
  mapping_.uncached = request.flags & kfd::kUncached;
  if (request.flags & kfd::kUserPointer) {
    mapping_.host = reinterpret_cast<u8*>(request.mmapOffset);
    bool pagesExist = msync(mapping_.host, request.size, MS_ASYNC) == 0;
    if (!pagesExist) throw kfd::Refusal{EFAULT};
  } else if (request.flags & kfd::kDoorbell) {
    if (request.size != gpu.doorbellPage.size) throw kfd::Refusal{EINVAL};
    mapping_.host = gpu.doorbellPage.host;
  } else {
    range_ = file.allocate(request.size);
    mapping_.host = range_.host;
  }
  gpu.vramInUse += vramBytes_;
}

Buffer::~Buffer() {
  if (range_.host) file_.release(range_);
  gpu_.vramInUse -= vramBytes_;
}

}  // namespace vgpu
