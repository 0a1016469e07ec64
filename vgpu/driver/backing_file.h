// The memory behind VRAM and the driver's own pages.
//
// Every device file that the runtime opens is a duplicate of this one sparse file, and an mmap offset
// is an offset in it. So the runtime's mmap calls work without being intercepted.
#pragma once

#include <sys/stat.h>

#include <deque>
#include <mutex>

#include "common/types.h"

namespace vgpu {

class BackingFile {
 public:
  static constexpr u64 kPageBytes = 4096;

  struct Range {
    u64 offset = 0;
    u64 size = 0;
    u8* host = nullptr;  // the GPU's own mapping: the runtime's may forbid all access
  };

  BackingFile();

  int duplicate() const;
  bool isOpenAs(int fd) const;

  Range allocate(u64 size, u64 alignment = kPageBytes);
  void release(const Range& range);

 private:
  int fd_;
  struct stat identity_;
  std::mutex mutex_;
  u64 nextOffset_ = kPageBytes;
  std::deque<Range> released_;
};

}  // namespace vgpu
