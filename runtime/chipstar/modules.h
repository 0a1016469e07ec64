// The SPIR-V modules that a program hands chipStar.
#pragma once

#include <string_view>

namespace hipx::chipstar {

constexpr const char* kTarget = "spirv64";

// From the start, since a program registers its kernels before main.
void followModules();

// Tells onCodeObject's listeners of a module that the function `source` is about to get.
void announceModule(std::string_view module, const char* source);

}  // namespace hipx::chipstar
