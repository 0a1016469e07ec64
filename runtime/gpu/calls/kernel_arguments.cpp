#include "gpu/calls/kernel_arguments.h"

#include <hipx/generated/api.hpp>

#include "common/guarded_memory.h"
#include "gpu/calls/configured_launch.h"
#include "hooks/call/call_storage.h"

namespace hipx::gpu {
namespace {

// The only order that HIP takes.
struct ExtraList {
  void* bufferKey = HIP_LAUNCH_PARAM_BUFFER_POINTER;
  const void* buffer = nullptr;
  void* sizeKey = HIP_LAUNCH_PARAM_BUFFER_SIZE;
  const size_t* size = nullptr;
  void* end = HIP_LAUNCH_PARAM_END;
};

uint32_t countWithin(const hipx_signature& kernel, size_t size) {
  uint32_t count = 0;
  while (count < kernel.parameter_count &&
         kernel.parameters[count].offset + kernel.parameters[count].size <= size)
    count++;
  return count;
}

void unpackExtra(const hipx_signature& kernel, void* const* extra, PackedArguments& packed) {
  const ExtraList expected;
  ExtraList list;
  size_t size = 0;
  if (!readGuarded(&list, extra, sizeof list) || list.bufferKey != expected.bufferKey ||
      list.sizeKey != expected.sizeKey || !readGuarded(&size, list.size, sizeof size)) {
    return;
  }
  size = std::min(size, packed.bytes.size());
  // Most releases read past a size that is too small, so a change must keep those bytes too.
  if (readGuarded(packed.bytes.data(), list.buffer, packed.bytes.size()) ||
      readGuarded(packed.bytes.data(), list.buffer, size)) {
    packed.count = countWithin(kernel, size);
  }
}

}  // namespace

PackedArguments packArguments(const hipx_signature& kernel, void* const* params, void* const* extra) {
  PackedArguments packed{std::string(kernel.arguments_size, 0)};
  if (params == nullptr) unpackExtra(kernel, extra, packed);
  for (; params != nullptr && packed.count < kernel.parameter_count; packed.count++) {
    const hipx_parameter& parameter = kernel.parameters[packed.count];
    const void* value = nullptr;
    if (!readGuarded(static_cast<void*>(&value), static_cast<const void*>(params + packed.count),
                     sizeof value) ||
        !readGuarded(&packed.bytes[parameter.offset], value, parameter.size)) {
      break;
    }
  }
  return packed;
}

PackedArguments argumentsOf(const hipx_signature& kernel, const Operands& operands) {
  if (!isConfiguredLaunch(operands)) {
    return packArguments(kernel, operands.pointer<void**>(Role::Params),
                         operands.pointer<void**>(Role::Extra));
  }
  PackedArguments packed{configuredLaunch().arguments};
  packed.count = countWithin(kernel, packed.bytes.size());
  packed.bytes.resize(kernel.arguments_size);
  return packed;
}

void replaceArguments(const hipx_signature& kernel, const Operands& operands, const std::string& bytes) {
  if (isConfiguredLaunch(operands)) {
    ConfiguredLaunch configured = configuredLaunch();
    configured.arguments = bytes;
    return reconfigureLaunch(configured);
  }
  // The array is the one form that every function takes. The bytes come first, as they need the alignment.
  const size_t words = bytes.size() / sizeof(void*) + 1;
  auto** storage = static_cast<void**>(
      hooks::allocateForCall(operands.call(), (words + kernel.parameter_count + 1) * sizeof(void*)));
  auto* copy = reinterpret_cast<char*>(storage);
  bytes.copy(copy, bytes.size());
  for (uint32_t i = 0; i < kernel.parameter_count; i++)
    storage[words + i] = copy + kernel.parameters[i].offset;
  // HIP 5.7 takes the hidden size of dynamic LDS, which later compilers add, for one more argument.
  storage[words + kernel.parameter_count] = copy;
  operands.set(Role::Params, reinterpret_cast<uint64_t>(storage + words));
  if (operands.has(Role::Extra)) operands.set(Role::Extra, 0);
}

}  // namespace hipx::gpu
