#include "gpu/kernels/signatures.h"

#include <algorithm>

#include "gpu/kernels/kernel_names.h"

namespace hipx::gpu {
namespace {

using std::string_view;

struct ScalarType {
  string_view name;
  hipx_value_type type;
  uint32_t size;
};

constexpr ScalarType kScalars[] = {
    {"bool", HIPX_VALUE_BOOL, 1},
    {"char", HIPX_VALUE_INT8, 1},
    {"signed char", HIPX_VALUE_INT8, 1},
    {"unsigned char", HIPX_VALUE_UINT8, 1},
    {"short", HIPX_VALUE_INT16, 2},
    {"unsigned short", HIPX_VALUE_UINT16, 2},
    {"int", HIPX_VALUE_INT32, 4},
    {"unsigned int", HIPX_VALUE_UINT32, 4},
    {"long", HIPX_VALUE_INT64, 8},
    {"long long", HIPX_VALUE_INT64, 8},
    {"unsigned long", HIPX_VALUE_UINT64, 8},
    {"unsigned long long", HIPX_VALUE_UINT64, 8},
    {"float", HIPX_VALUE_FLOAT32, 4},
    {"double", HIPX_VALUE_FLOAT64, 8},
    {"half", HIPX_VALUE_FLOAT16, 2},
    {"__half", HIPX_VALUE_FLOAT16, 2},
    {"_Float16", HIPX_VALUE_FLOAT16, 2},
    {"c10::Half", HIPX_VALUE_FLOAT16, 2},
    {"hip_bfloat16", HIPX_VALUE_BFLOAT16, 2},
    {"__hip_bfloat16", HIPX_VALUE_BFLOAT16, 2},
    {"std::bfloat16_t", HIPX_VALUE_BFLOAT16, 2},
    {"__bf16", HIPX_VALUE_BFLOAT16, 2},
    {"c10::BFloat16", HIPX_VALUE_BFLOAT16, 2},
};

// Templates that hold nothing but values of their first argument.
constexpr string_view kVectors[] = {"HIP_vector_type<", "std::complex<", "c10::complex<"};

bool removeSuffix(string_view& text, string_view suffix) {
  if (text.size() < suffix.size() || text.substr(text.size() - suffix.size()) != suffix) return false;
  text.remove_suffix(suffix.size());
  return true;
}

ScalarType scalarNamed(string_view name) {
  const auto* found = std::find_if(std::begin(kScalars), std::end(kScalars),
                                   [&](const auto& each) { return each.name == name; });
  return found != std::end(kScalars) ? *found : ScalarType{name, HIPX_VALUE_BYTES, 0};
}

hipx_value_type elementNamed(string_view name) {
  for (const string_view vector : kVectors) {
    if (name.rfind(vector, 0) == 0)
      name = name.substr(vector.size(), name.find_first_of(",>") - vector.size());
  }
  return scalarNamed(name.substr(0, std::min(name.find(" __vector("), name.find(" vector[")))).type;
}

void assignType(hipx_parameter& parameter, const KernelArgument& argument, string_view type) {
  while (removeSuffix(type, " const") || removeSuffix(type, " restrict")) continue;
  const bool isSpelledAsPointer = removeSuffix(type, "*") || removeSuffix(type, "&");
  if (argument.size != sizeof(uint64_t) || !(argument.isPointer() || isSpelledAsPointer)) {
    const ScalarType scalar = scalarNamed(type);
    parameter.type = scalar.size == argument.size && !isSpelledAsPointer ? scalar.type : HIPX_VALUE_BYTES;
    return;
  }
  removeSuffix(type, " volatile");
  parameter.type = HIPX_VALUE_POINTER;
  parameter.is_const = removeSuffix(type, " const") || argument.access == Access::ReadOnly;
  parameter.element = isSpelledAsPointer && !removeSuffix(type, "*") ? elementNamed(type) : HIPX_VALUE_BYTES;
}

}  // namespace

Signature::Signature(const KernelDescription& kernel, uint32_t kernelId) : hipx_signature{} {
  const auto keep = [this](string_view text) { return texts_.emplace_back(text).c_str(); };
  const NameParts parts = splitName(kernel.name);
  const std::vector<string_view> types = typeNames(parts.parameters);
  for (const KernelArgument& argument : kernel.arguments) {
    const bool isInName = types.size() == kernel.arguments.size();
    const string_view type = isInName ? types[parameters_.size()] : string_view(argument.typeName);
    hipx_parameter& parameter = parameters_.emplace_back(hipx_parameter{argument.name.c_str(),
                                                                        keep(type),
                                                                        argument.offset,
                                                                        argument.size,
                                                                        HIPX_VALUE_BYTES,
                                                                        HIPX_VALUE_BYTES,
                                                                        0,
                                                                        {}});
    assignType(parameter, argument, type);
    arguments_size = std::max(arguments_size, argument.offset + argument.size);
  }
  size = sizeof(hipx_signature);
  kernel_id = kernelId;
  name = kernel.name.c_str();
  plain_name = keep(parts.plain);
  mangled_name = kernel.mangledName.c_str();
  parameters = parameters_.data();
  parameter_count = parameters_.size();
  static_lds = kernel.ldsSize;
}

}  // namespace hipx::gpu

int hipx_kernel_is_named(const hipx_signature* kernel, const char* name) {
  return hipx::gpu::isNamed(kernel->mangled_name, kernel->name, name) ? 1 : 0;
}
