// A code object that is about to be loaded, and what tools ask of it through onCodeObject.
#pragma once

#include <map>

#include "gpu/code/readers.h"
#include "gpu/code/tool_code.h"
#include "gpu/elf/kernel_table.h"

namespace hipx::gpu {

class PendingLoad {
 public:
  struct Changes {
    CodeBytes code;
    std::map<uint32_t, ToolKernel> kernels;  // by index
  };

  PendingLoad(uint32_t id, CodeSource source, hsa_agent_t agent)
      : id_(id), source_(std::move(source)), agent_(agent) {}

  // Calls the listeners, which put what they ask for in `changes`.
  void announce();

  // Once it is loaded, swapped or not.
  void replaceKernels(const LoadedCode& loaded);

  uint32_t id() const { return id_; }
  hsa_agent_t agent() const { return agent_; }
  elf::KernelTable& table();
  const KernelDescription& kernel(uint32_t index);

  Changes changes;

 private:
  uint32_t id_;
  CodeSource source_;
  hsa_agent_t agent_;
  std::optional<elf::KernelTable> table_;
  std::map<uint32_t, KernelDescription> described_;
};

}  // namespace hipx::gpu
