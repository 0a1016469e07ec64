// The bytes behind each of HSA's code-object handles, from the call that takes them until they are loaded.
#pragma once

#include <hsa/hsa.h>

#include <memory>
#include <optional>
#include <string_view>

namespace hipx::gpu {

struct CodeSource {
  const char* function;
  uint32_t loadId;      // as libplugintercept counts; 0 for a file
  const void* address;  // the program's; null for a file
  std::string_view bytes;
  std::shared_ptr<const void> owner = {};  // if the bytes are hipx's copy or mapping
};

// For a reader or a deserialized code object. None if it was made before hipx arrived.
std::optional<CodeSource> sourceOf(uint64_t handle);

void followReaders();

}  // namespace hipx::gpu
