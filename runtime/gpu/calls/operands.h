// A call's arguments by their roles, whichever function it is a call of.
#pragma once

#include <array>

#include "generated/roles.h"
#include "gpu/calls/allocations.h"
#include "hooks/function.h"

namespace hipx::gpu {

enum class Meaning : uint8_t { Launch, Copy, Fill, Alloc, Free };

struct Binding {
  Role role;
  uint8_t size;     // 0 if the function has no such argument
  uint16_t offset;  // among the arguments, or else in each element behind the pointer at `pointerOffset`
  uint16_t pointerOffset;
  uint16_t stride;  // the size of such an element; 0 if the value is among the arguments
};

using Bindings = std::array<Binding, kRoleCount>;

template <size_t Count>
constexpr Bindings indexBindings(const Binding (&bindings)[Count]) {
  Bindings byRole{};
  for (const Binding& binding : bindings) byRole[static_cast<size_t>(binding.role)] = binding;
  return byRole;
}

// What a function does, and where it has the argument for each role.
struct FunctionTraits {
  Meaning meaning;
  MemoryKind memory;
  uint8_t elementSize;
  bool isAsync;
  bool isCooperative;
  bool isPerThread;  // its null stream is the thread's own
  Bindings bindings;
};

// By function. Null for one that has no meaning.
extern const FunctionTraits* const kFunctionTraits[release::kFunctionCount]
    __attribute__((visibility("hidden")));

// One of the operations of a call: most calls have one, a batch has several. The function must have a
// meaning.
class Operands {
 public:
  Operands(const hooks::Function& function, hipx_call* call, size_t position = 0)
      : function_(function),
        traits_(*kFunctionTraits[hooks::indexOf(function)]),
        call_(call),
        arguments_(call != nullptr ? hooks::argumentsOf(call) : nullptr),
        position_(position) {}

  // For reading arguments that are laid out like those of `function`, but are not a call of it.
  static Operands outsideCall(const hooks::Function& function, char* arguments) {
    Operands operands(function, nullptr);
    operands.arguments_ = arguments;
    return operands;
  }

  const hooks::Function& function() const { return function_; }
  hipx_call* call() const { return call_; }
  const FunctionTraits& traits() const { return traits_; }

  // How many operations the call has.
  size_t count() const;

  Operands at(size_t position) const { return {function_, call_, position}; }

  bool has(Role role) const { return bindingOf(role).size != 0; }

  // `otherwise` if the function has no such argument, or it is behind a pointer that cannot be read.
  uint64_t get(Role role, uint64_t otherwise = 0) const;

  template <class Pointer>
  Pointer pointer(Role role) const {
    return reinterpret_cast<Pointer>(get(role));
  }

  // What lies behind a pointer is the program's, so the call is given a copy of it to change.
  void set(Role role, uint64_t value) const;

 private:
  const Binding& bindingOf(Role role) const { return traits_.bindings[static_cast<size_t>(role)]; }
  char*& elementsOf(const Binding& binding) const;

  const hooks::Function& function_;
  const FunctionTraits& traits_;
  hipx_call* call_;
  char* arguments_;
  size_t position_;
};

// The role `steps` further on: GridY for GridX and 1.
constexpr Role operator+(Role role, int steps) { return static_cast<Role>(static_cast<int>(role) + steps); }

}  // namespace hipx::gpu
