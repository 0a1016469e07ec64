// A kernel's parameters, with offsets and sizes from its metadata and types from its name or its metadata.
#pragma once

#include <hipx/abi/operations.h>

#include <deque>

#include "gpu/elf/kernel_description.h"

namespace hipx::gpu {

// The description must outlive it.
class Signature : public hipx_signature {
 public:
  Signature(const KernelDescription& kernel, uint32_t kernelId);
  Signature(const Signature&) = delete;
  Signature& operator=(const Signature&) = delete;

 private:
  std::vector<hipx_parameter> parameters_;
  std::deque<std::string> texts_;
};

}  // namespace hipx::gpu
