// What a waiting thread does on its hook's behalf, so that the host never has to reach into the process.
#pragma once

#include <hipx/abi/hooks.h>

#include <vector>

#include "bridge/protocol.h"
#include "common/malloced.h"

namespace hipx::bridge {

class CommandRunner {
 public:
  // `call` is null for an event.
  explicit CommandRunner(hipx_call* call) : call_(call) {}

  void run(Command& command, char* data);

 private:
  bool succeeds(Command& command, char* data);
  void* allocate(size_t size);

  hipx_call* call_;
  std::vector<Malloced<void>> allocations_;
};

}  // namespace hipx::bridge
