#include "driver/backing_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "driver/kfd_abi.h"
#include "driver/settings.h"

namespace vgpu {
namespace {

// Offsets are never used twice.
constexpr u64 kFileBytes = u64{1} << 60;

// Released ranges stay mapped for a while, so that a kernel that still uses one meets a GPU fault at
// its next look at the page table, and no host fault before that.
constexpr size_t kReleasedRangesKept = 64;

}  // namespace

BackingFile::BackingFile() {
  rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < kFileBytes) {
    report("its memory is a large sparse file, which the limit on file size (ulimit -f) forbids");
    throw kfd::Refusal{EFBIG};
  }
  fd_ = memfd_create("hipx-vgpu", MFD_CLOEXEC);
  if (fd_ < 0 || ftruncate(fd_, kFileBytes) != 0 || fstat(fd_, &identity_) != 0) {
    int error = errno;
    report("cannot create its memory: %s", strerror(error));
    if (fd_ >= 0) close(fd_);
    throw kfd::Refusal{error};
  }
}

int BackingFile::duplicate() const {
  int fd = fcntl(fd_, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (fd < 0) throw kfd::Refusal{errno};
  return fd;
}

bool BackingFile::isOpenAs(int fd) const {
  struct stat status;
  return fstat(fd, &status) == 0 && status.st_ino == identity_.st_ino && status.st_dev == identity_.st_dev;
}

BackingFile::Range BackingFile::allocate(u64 size, u64 alignment) {
  std::lock_guard lock(mutex_);
  const u64 offset = (nextOffset_ + alignment - 1) / alignment * alignment;
  if (size > kFileBytes - offset) throw kfd::Refusal{ENOMEM};
  void* host = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd_, offset);
  if (host == MAP_FAILED) throw kfd::Refusal{ENOMEM};
  madvise(host, size, MADV_DONTFORK);
  madvise(host, size, MADV_DONTDUMP);
  nextOffset_ = offset + size;
  return {offset, size, static_cast<u8*>(host)};
}

void BackingFile::release(const Range& range) {
  fallocate(fd_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, range.offset, range.size);
  std::lock_guard lock(mutex_);
  released_.push_back(range);
  if (released_.size() > kReleasedRangesKept) {
    munmap(released_.front().host, released_.front().size);
    released_.pop_front();
  }
}

}  // namespace vgpu
