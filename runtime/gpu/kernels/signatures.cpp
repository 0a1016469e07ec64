#include "gpu/kernels/signatures.h"

#include <algorithm>
#include <optional>

#include "common/text.h"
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

// As the metadata's .value_type spells them.
constexpr ScalarType kValueTypes[] = {
    {"i8", HIPX_VALUE_INT8, 1},       {"u8", HIPX_VALUE_UINT8, 1},    {"i16", HIPX_VALUE_INT16, 2},
    {"u16", HIPX_VALUE_UINT16, 2},    {"i32", HIPX_VALUE_INT32, 4},   {"u32", HIPX_VALUE_UINT32, 4},
    {"i64", HIPX_VALUE_INT64, 8},     {"u64", HIPX_VALUE_UINT64, 8},  {"f16", HIPX_VALUE_FLOAT16, 2},
    {"bf16", HIPX_VALUE_BFLOAT16, 2}, {"f32", HIPX_VALUE_FLOAT32, 4}, {"f64", HIPX_VALUE_FLOAT64, 8},
};

// As Tensile abbreviates them in a kernel's name. A letter comes after the longer names that start with it.
constexpr ScalarType kTensileTypes[] = {
    {"4xi8", HIPX_VALUE_INT8, 1}, {"I8", HIPX_VALUE_INT8, 1},    {"I", HIPX_VALUE_INT32, 4},
    {"H", HIPX_VALUE_FLOAT16, 2}, {"B", HIPX_VALUE_BFLOAT16, 2}, {"S", HIPX_VALUE_FLOAT32, 4},
    {"C", HIPX_VALUE_FLOAT32, 4}, {"D", HIPX_VALUE_FLOAT64, 8},  {"Z", HIPX_VALUE_FLOAT64, 8},
};

constexpr ScalarType kUnknown = {"", HIPX_VALUE_BYTES, 0};

// Templates that hold nothing but values of their first argument.
constexpr string_view kVectors[] = {"HIP_vector_type<", "std::complex<", "c10::complex<"};

bool removeSuffix(string_view& text, string_view suffix) {
  if (!endsWith(text, suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

template <size_t N>
ScalarType findIn(const ScalarType (&types)[N], string_view name) {
  const auto* found = std::find_if(types, types + N, [&](const auto& each) { return each.name == name; });
  return found != types + N ? *found : kUnknown;
}

ScalarType scalarNamed(string_view name) { return findIn(kScalars, name); }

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

void assignValueType(hipx_parameter& parameter, const KernelArgument& argument) {
  const ScalarType stated = findIn(kValueTypes, argument.valueType);
  if (parameter.type == HIPX_VALUE_POINTER) parameter.element = stated.type;
  // Assembly calls its addresses 64-bit integers too. Left as bytes, they are still guessed to be pointers.
  else if (stated.size == argument.size && stated.type != HIPX_VALUE_UINT64 &&
           stated.type != HIPX_VALUE_INT64)
    parameter.type = stated.type;
}

// rocBLAS's matrix products, D = alpha A B + beta C, are made by Tensile. Its metadata calls every argument
// an unsigned integer, and the true types are in the name: Cijk_Ailk_Bljk_HHS_BH_... reads and writes halves,
// and sums floats.
class TensileKernel {
 public:
  static std::optional<TensileKernel> named(string_view name) {
    const size_t start =
        name.rfind("Cijk_A", 0) == 0 ? name.find('_', name.find("_B") + 1) : string_view::npos;
    // hipBLASLt's kernels have such names too, but other arguments, and true metadata.
    const bool isOfRocblas = start != string_view::npos && name.find("_UserArgs") == string_view::npos;
    return isOfRocblas ? std::optional(TensileKernel(name.substr(start + 1))) : std::nullopt;
  }

  // The kernels that are compiled from source have no names, and start with D, C, A and B.
  void assignType(hipx_parameter& parameter, string_view name, size_t position) const {
    if (name.empty() && position < 4 && parameter.type == HIPX_VALUE_POINTER)
      name = string_view("DCAB").substr(position, 1);
    if (name.rfind("Address", 0) == 0 && parameter.size == sizeof(uint64_t)) {
      parameter.type = HIPX_VALUE_POINTER;
      name.remove_prefix(string_view("Address").size());
    }
    if (parameter.type == HIPX_VALUE_POINTER && name.size() == 1) {
      parameter.is_const = name != "D";
      const ScalarType& matrix = name < "C" ? input_ : output_;
      if (hasListsOfPointers_)
        parameter.element = HIPX_VALUE_BYTES;
      else if (matrix.size > 0)
        parameter.element = matrix.type;
    } else if (name == "Alpha" || name == "Beta") {
      parameter.type = parameter.size == sum_.size ? sum_.type : HIPX_VALUE_BYTES;
    }
  }

 private:
  explicit TensileKernel(string_view rest) : hasListsOfPointers_(rest.find("_GB_") != string_view::npos) {
    const string_view types = rest.substr(0, rest.find('_'));
    if (types.find("F8") != string_view::npos || types.find("B8") != string_view::npos) return;
    const bool splitsSum = rest.find("_GSU") != string_view::npos && rest.find("_GSU1_") == string_view::npos;
    // Three types are followed by "_B". One type is followed by "B", and then by "H" if its sums are wider.
    if (rest.substr(types.size(), 2) == "_B") {
      input_ = take(rest);
      output_ = take(rest);
      sum_ = take(rest);
    } else if (types.find('H', 1) == string_view::npos) {
      input_ = output_ = sum_ = take(rest);
    }
    // The parts of a split sum go to a workspace.
    if (splitsSum) output_ = sum_;
  }

  static ScalarType take(string_view& text) {
    for (const ScalarType& each : kTensileTypes) {
      if (text.rfind(each.name, 0) != 0) continue;
      text.remove_prefix(each.name.size());
      return each;
    }
    return kUnknown;
  }

  bool hasListsOfPointers_;
  ScalarType input_ = kUnknown;
  ScalarType output_ = kUnknown;
  ScalarType sum_ = kUnknown;
};

}  // namespace

Signature::Signature(const KernelDescription& kernel, uint32_t kernelId) : hipx_signature{} {
  const auto keep = [this](string_view text) { return texts_.emplace_back(text).c_str(); };
  const NameParts parts = splitName(kernel.name);
  const std::vector<string_view> types = typeNames(parts.parameters);
  const std::optional<TensileKernel> tensile = TensileKernel::named(kernel.name);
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
    if (type.empty()) assignValueType(parameter, argument);
    if (tensile && type.empty()) tensile->assignType(parameter, argument.name, parameters_.size() - 1);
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
