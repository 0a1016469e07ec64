// What a code object says of one of its kernels.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hipx::gpu {

enum class Access : uint8_t { Unknown, ReadOnly, WriteOnly, ReadWrite };

struct KernelArgument {
  uint32_t offset = 0;
  uint32_t size = 0;
  std::string kind;      // as in the metadata: "global_buffer", "by_value", "hidden_block_count_x"...
  std::string name;      // mostly empty, as HIP's compiler leaves names out unless it is asked
  std::string typeName;  // likewise
  Access access = Access::Unknown;
  std::string valueType;  // of it or of what it points to, such as "f16"; from assembly and old compilers

  bool isPointer() const { return kind == "global_buffer"; }
};

struct KernelDescription {
  std::string mangledName;   // without ".kd"
  std::string name;          // demangled: "void scale<float>(float*, int)"
  uint32_t ldsSize = 0;      // static, in bytes
  uint32_t scratchSize = 0;  // for each work-item
  uint32_t kernargSize = 0;
  int64_t entryOffset = 0;  // from the kernel object to its first instruction
  uint32_t waveSize = 64;
  bool usesDynamicStack = false;
  // As the descriptor has them. What each stands for depends on the GPU.
  uint32_t vgprBlocks = 0;
  uint32_t sgprBlocks = 0;
  uint32_t accumulatorOffset = 0;

  // Assembly may come without metadata, and version 2's is not read. All that follows is then 0 or empty.
  bool hasMetadata = false;
  uint32_t vgprCount = 0;  // from gfx90a on, this includes the AGPRs
  uint32_t agprCount = 0;
  uint32_t sgprCount = 0;
  uint32_t maxBlockSize = 0;
  std::vector<KernelArgument> arguments;
  std::vector<KernelArgument> hiddenArguments;

  const KernelArgument* hiddenArgument(std::string_view kind) const {
    for (const KernelArgument& argument : hiddenArguments) {
      if (argument.kind == kind) return &argument;
    }
    return nullptr;
  }
};

}  // namespace hipx::gpu
