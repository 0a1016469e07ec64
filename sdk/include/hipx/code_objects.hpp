// Sees code objects as they are loaded, and replaces them or their kernels. What is refused throws.
#pragma once

#include "abi/code.h"
#include "detail/gpu_code.hpp"
#include "detail/guarded.hpp"
#include "detail/hsa.h"

namespace hipx {
inline namespace v1 {

/// A kernel of a code object that is being loaded. Valid until the hook returns.
class CodeKernel {
 public:
  CodeKernel(void* load, uint32_t index, const hipx_code_kernel& kernel)
      : name(kernel.name),
        mangledName(kernel.mangled_name),
        staticLds(kernel.lds_size),
        scratch(kernel.scratch_size),
        kernargSize(kernel.kernarg_size),
        vgprs(kernel.vgpr_count),
        agprs(kernel.agpr_count),
        sgprs(kernel.sgpr_count),
        load_(load),
        index_(index) {}

  const char* const name;  ///< demangled
  const char* const mangledName;
  const uint32_t staticLds, scratch, kernargSize;  ///< in bytes
  const uint32_t vgprs, agprs, sgprs;

  /// Runs a kernel of `code` whenever this one is launched: its namesake, the only one, or `newName`.
  bool replace(const Code& code, const char* newName = nullptr) const {
    return detail::succeeds(
        hipx_code_object_replace_kernel(load_, index_, code.data(), code.size(), newName));
  }

 private:
  void* load_;
  uint32_t index_;
};

/// The program's own code object, whatever replaces it. Valid until the hook returns.
class CodeObject {
 public:
  explicit CodeObject(const hipx_code_object_event& event)
      : id(event.id),
        loadId(event.load_id),
        source(event.source),
        bytes(static_cast<const uint8_t*>(event.bytes)),
        size(event.byte_count),
        target(event.target),
        agent{event.agent},
        gpu(event.gpu),
        load_(event.load) {}

  const uint32_t id;         ///< counts the process's loads from 1
  const uint32_t loadId;     ///< libplugintercept's co-load-id; 0 for a file
  const char* const source;  ///< the HSA function that took the bytes
  const uint8_t* const bytes;
  const size_t size;
  const char* const target;  ///< "gfx90a:xnack-"
  const hsa_agent_t agent;
  const int gpu;  ///< as Device::index

  /// All of them, or those with this plain, demangled or mangled name.
  std::vector<CodeKernel> kernels(const char* name = nullptr) const {
    std::vector<CodeKernel> found;
    for (int index = -1; (index = hipx_code_object_find_kernel(load_, name, index + 1)) >= 0;) {
      hipx_code_kernel kernel{};
      kernel.size = sizeof kernel;
      hipx_code_object_get_kernel(load_, index, &kernel);
      found.emplace_back(load_, index, kernel);
    }
    return found;
  }

  /// Loads `code` instead.
  bool replace(const Code& code) const {
    return detail::succeeds(hipx_code_object_replace(load_, code.data(), code.size()));
  }

 private:
  void* load_;
};

/// Calls `callback(CodeObject&)` before each load. HIP may hold its locks, so it must not call HIP.
template <class Callback>
Handle onCodeObject(Callback callback, Origin origin = Origin()) {
  return detail::listenAs<CodeObject, hipx_code_object_event>(hipx_on_code_object, std::move(callback),
                                                              origin);
}

}  // namespace v1
}  // namespace hipx
