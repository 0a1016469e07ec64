// For each symbol on its input, prints the demangled name, a tab and the plain name.
#include <iostream>

#include "attach/loaded_object.cpp"
#include "common/demangle.cpp"
#include "gpu/elf/kernel_symbols.cpp"
#include "gpu/kernels/kernel_names.cpp"

int main() {
  for (std::string symbol; std::getline(std::cin, symbol);) {
    const std::string name = hipx::gpu::demangleKernel(symbol);
    std::cout << name << '\t' << hipx::gpu::splitName(name).plain << '\n';
  }
}
