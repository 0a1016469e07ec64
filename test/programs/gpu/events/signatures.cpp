// For each line "COUNT NAME" of its input, prints the plain name and the parameters' types, with tabs
// between.
#include "gpu/kernels/signatures.cpp"
#include "gpu/kernels/kernel_names.cpp"

#include <iostream>

int main() {
  hipx::gpu::KernelDescription kernel;
  for (size_t count = 0; std::cin >> count && std::getline(std::cin.ignore(), kernel.name);) {
    kernel.arguments.assign(count, {0, 8, "by_value", "", ""});
    const hipx::gpu::Signature signature(kernel, 1);
    std::cout << signature.plain_name;
    for (size_t i = 0; i < count; i++) std::cout << '\t' << signature.parameters[i].type_name;
    std::cout << '\n';
  }
}
