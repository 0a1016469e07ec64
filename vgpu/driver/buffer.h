// One allocation. It lives until the driver's handle and all of libdrm's are freed.
#pragma once

#include "driver/gpu.h"

namespace vgpu {

class Buffer {
 public:
  Buffer(const kfd::AllocateMemory& request, Gpu& gpu, BackingFile& file);
  Buffer(const Buffer&) = delete;
  ~Buffer();

  // Where the driver maps it. The address is 0 if only libdrm does.
  const Mapping& mapping() const { return mapping_; }
  u64 mmapOffset() const { return range_.offset; }

 private:
  Gpu& gpu_;
  BackingFile& file_;
  Mapping mapping_;
  BackingFile::Range range_;
  u64 vramBytes_;
};

}  // namespace vgpu
