// For each line "COUNT NAME" of its input, prints the plain name and the parameters' types, with tabs
// between. With arguments, prints the types that it finds for KERNEL (NAME KIND SIZE VALUE_TYPE)...
#include "gpu/kernels/signatures.cpp"
#include "gpu/kernels/kernel_names.cpp"

#include <iostream>

int main(int argc, char** argv) {
  hipx::gpu::KernelDescription kernel;
  if (argc > 1) {
    kernel.name = argv[1];
    for (char** word = argv + 2; *word != nullptr; word += 4) {
      const auto size = static_cast<uint32_t>(std::stoul(word[2]));
      kernel.arguments.push_back({0, size, word[1], word[0], "", hipx::gpu::Access::Unknown, word[3]});
    }
    const hipx::gpu::Signature signature(kernel, 1);
    for (size_t i = 0; i < kernel.arguments.size(); i++)
      std::cout << signature.parameters[i].type << ' ' << signature.parameters[i].element << '\n';
    return 0;
  }
  for (size_t count = 0; std::cin >> count && std::getline(std::cin.ignore(), kernel.name);) {
    kernel.arguments.assign(count, {0, 8, "by_value", "", ""});
    const hipx::gpu::Signature signature(kernel, 1);
    std::cout << signature.plain_name;
    for (size_t i = 0; i < count; i++) std::cout << '\t' << signature.parameters[i].type_name;
    std::cout << '\n';
  }
}
