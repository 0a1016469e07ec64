#include "bridge/commands.h"

#include <algorithm>
#include <cstdlib>

#include "bridge/natives.h"
#include "common/guarded_memory.h"
#include "hooks/registry.h"

namespace hipx::bridge {
namespace {

constexpr size_t kMaxBytesForCall = size_t{1} << 30;

void* allocateForCall(hipx_call* call, size_t size) {
  // Any key will do that this call has not used. No object lies at so high an address.
  static thread_local uintptr_t lastKey = 0;
  return size <= kMaxBytesForCall ? hipx_call_state(call, reinterpret_cast<void*>(--lastKey), size) : nullptr;
}

}  // namespace

void CommandRunner::Free::operator()(void* memory) const { free(memory); }

void CommandRunner::run(Command& command) { command.failed = succeeds(command) ? 0 : 1; }

void* CommandRunner::allocate(size_t size) { return allocations_.emplace_back(calloc(1, size + 1)).get(); }

bool CommandRunner::succeeds(Command& command) {
  auto* address = reinterpret_cast<char*>(command.address);
  auto* frame = reinterpret_cast<hipx_call*>(command.data);
  const size_t length = std::min<size_t>(command.length, kDataBytes);
  const auto answer = [&](void* memory) {
    return (command.address = reinterpret_cast<uintptr_t>(memory)) != 0;
  };
  switch (command.operation) {
    case Operation::Read: return readGuarded(command.data, address, length);
    case Operation::Write: return writeGuarded(address, command.data, length);
    case Operation::ReadText:
      command.length = readTextGuarded(command.data, address, length);
      return command.length <= length;
    case Operation::Allocate: return answer(allocate(command.length));
    case Operation::AllocateForCall:
      return answer(call_ != nullptr ? allocateForCall(call_, command.length) : allocate(command.length));
    case Operation::Release:  // the latest `length` of them
      allocations_.resize(allocations_.size() - std::min<size_t>(command.length, allocations_.size()));
      return true;
    case Operation::Call:
      return command.address < release::kFunctionCount &&
             hooks::callFromHook(hooks::kFunctions[command.address], frame);
    case Operation::CallNative:
      if (command.address < kNativeCount) kNatives[command.address].invoke(frame);
      return command.address < kNativeCount;
  }
  return false;
}

}  // namespace hipx::bridge
