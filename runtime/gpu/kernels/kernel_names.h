// The parts of a kernel's demangled name, and the ways in which a user may write it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hipx::gpu {

// Of "void ns::scale<float>(float*, int)". None has ABI tags, such as "[abi:cxx11]".
struct NameParts {
  std::string plain;       // ns::scale
  std::string instance;    // ns::scale<float>
  std::string call;        // ns::scale<float>(float*, int)
  std::string parameters;  // float*, int
};

NameParts splitName(std::string_view demangled);

// One for each of NameParts::parameters.
std::vector<std::string_view> typeNames(std::string_view parameters);

// `wanted` is the mangled name, with or without ".kd", or the demangled one with or without its scope,
// template arguments, parameters and spaces.
bool isNamed(std::string_view mangled, std::string_view demangled, std::string_view wanted);

}  // namespace hipx::gpu
