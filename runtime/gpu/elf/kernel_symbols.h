// From a kernel's symbol to the name that its source gave it.
#pragma once

#include <string>
#include <string_view>

namespace hipx::gpu {

// "void scale<float>(float*, int)", without any suffix that the compiler or the linker has added. Where no
// demangler can read the symbol it is only "scale". It calls neither HIP, HSA nor dlopen.
std::string demangleKernel(std::string_view symbol);

}  // namespace hipx::gpu
