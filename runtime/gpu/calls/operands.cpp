#include "gpu/calls/operands.h"

#include <algorithm>

#include "common/guarded_memory.h"

namespace hipx::gpu {
namespace {

// A larger count is a mistake of the program's, such as a negative one, and HIP refuses the call.
constexpr size_t kMaxOperations = size_t{1} << 24;

}  // namespace

char*& Operands::elementsOf(const Binding& binding) const {
  return *reinterpret_cast<char**>(arguments_ + binding.pointerOffset);
}

size_t Operands::count() const {
  const size_t count = get(Role::Count, 1);
  if (count <= 1) return count;
  // hipx allocates memory for each operation, so it trusts the count only if the last element of each of the
  // program's arrays can be read.
  const auto isLongEnough = [&](const Binding& binding) {
    if (binding.size == 0 || binding.stride == 0 || elementsOf(binding) == nullptr) return true;
    char last = 0;
    return readGuarded(&last, elementsOf(binding) + count * binding.stride - 1, 1);
  };
  const Bindings& bindings = traits_.bindings;
  return count <= kMaxOperations && std::all_of(bindings.begin(), bindings.end(), isLongEnough) ? count : 0;
}

uint64_t Operands::get(Role role, uint64_t otherwise) const {
  const Binding& binding = bindingOf(role);
  if (binding.size == 0) return otherwise;
  uint64_t value = 0;
  if (binding.stride == 0) {
    std::memcpy(&value, arguments_ + binding.offset, binding.size);
    return value;
  }
  const uintptr_t place =
      reinterpret_cast<uintptr_t>(elementsOf(binding)) + position_ * binding.stride + binding.offset;
  return readGuarded(&value, reinterpret_cast<const void*>(place), binding.size) ? value : otherwise;
}

void Operands::set(Role role, uint64_t value) const {
  const Binding& binding = bindingOf(role);
  char* place = arguments_;
  if (binding.stride != 0) {
    char*& elements = elementsOf(binding);
    const size_t size = get(Role::Count, 1) * binding.stride;
    auto* copy = static_cast<char*>(hipx_call_state(call_, static_cast<void*>(&elements), size));
    if (copy != elements && !readGuarded(copy, elements, size)) return;
    elements = copy;
    place = copy + position_ * binding.stride;
  }
  std::memcpy(place + binding.offset, &value, binding.size);
}

}  // namespace hipx::gpu
