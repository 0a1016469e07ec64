#include "bridge/commands.h"

#include <algorithm>
#include <cstdlib>

#include "bridge/natives.h"
#include "bridge/numbering.h"
#include "common/exception_barrier.h"
#include "common/guarded_memory.h"
#include "hooks/registry.h"

namespace hipx::bridge {
namespace {

constexpr size_t kMaxBytesForCall = size_t{1} << 30;

}  // namespace

void CommandRunner::run(Command& command, char* data) {
  bool hasSucceeded = false;
  survives([&] { hasSucceeded = succeeds(command, data); });
  command.failed = hasSucceeded ? 0 : 1;
}

void* CommandRunner::allocate(size_t size) { return allocations_.emplace_back(calloc(1, size + 1)).get(); }

bool CommandRunner::succeeds(Command& command, char* data) {
  auto* address = reinterpret_cast<char*>(command.address);
  auto* frame = reinterpret_cast<hipx_call*>(data);
  const size_t length = std::min<size_t>(command.length, kDataBytes);
  const auto answer = [&](void* memory) {
    return (command.address = reinterpret_cast<uintptr_t>(memory)) != 0;
  };
  switch (command.action) {
    case Action::Read: return readGuarded(data, address, length);
    case Action::Write: return writeGuarded(address, data, length);
    case Action::ReadText:
      command.length = readTextGuarded(data, address, length);
      return command.length <= length;
    case Action::Allocate: return answer(allocate(command.length));
    case Action::AllocateForCall:
      if (call_ == nullptr) return answer(allocate(command.length));
      return command.length <= kMaxBytesForCall && answer(hooks::allocateForCall(call_, command.length));
    case Action::Release:  // the latest `length` of them
      allocations_.resize(allocations_.size() - std::min<size_t>(command.length, allocations_.size()));
      return true;
    case Action::Call: {
      const std::optional<size_t> index = indexOfNumber(command.address);
      return index && hooks::callFromHook(*index, frame);
    }
    case Action::CallNative:
      if (command.address < kNativeCount) kNatives[command.address].invoke(frame);
      return command.address < kNativeCount;
  }
  return false;
}

}  // namespace hipx::bridge
