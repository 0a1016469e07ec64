// What a waiting thread does on its hook's behalf, so that the host never has to reach into the process.
#pragma once

#include <hipx/abi/hooks.h>

#include <memory>
#include <vector>

#include "bridge/protocol.h"

namespace hipx::bridge {

class CommandRunner {
 public:
  // `call` is null for an event.
  explicit CommandRunner(hipx_call* call) : call_(call) {}

  void run(Command& command);

 private:
  struct Free {
    void operator()(void* memory) const;
  };

  bool succeeds(Command& command);
  void* allocate(size_t size);

  hipx_call* call_;
  std::vector<std::unique_ptr<void, Free>> allocations_;
};

}  // namespace hipx::bridge
