// A copy engine's queue. Its commands run one after another.
#pragma once

#include <array>

#include "queues/queue.h"

namespace vgpu {

class SdmaQueue final : public Queue {
 public:
  using Queue::Queue;

  bool advance(std::vector<Job>& jobs) override;

 private:
  using Command = std::array<u32, 13>;  // the longest

  bool tryCommand(std::vector<Job>& jobs);
  Command fetch(u32 words) const;
  void consume(u32 words);
  void startTransfer(std::vector<Job>& jobs, u32 words, void (*transfer)(const PageTable&, const Command&));
  void interrupt(u32 errorCode) override;

  u64 position_ = 0;  // in bytes; it does not wrap
  bool transferring_ = false;
};

}  // namespace vgpu
