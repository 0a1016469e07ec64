// Prints, as a line of JSON for each file, what the runtime's reader finds in a code object.
#include <fstream>
#include <iostream>
#include <sstream>

#include "attach/loaded_object.cpp"
#include "common/demangle.cpp"
#include "gpu/elf/image.cpp"
#include "gpu/elf/kernel_symbols.cpp"
#include "gpu/elf/kernel_table.cpp"
#include "gpu/elf/msgpack.cpp"
#include "gpu/elf/target.cpp"

int main(int argc, char** argv) {
  using namespace hipx::gpu::elf;
  for (int i = 1; i < argc; i++) {
    std::stringstream file;
    file << std::ifstream(argv[i]).rdbuf();
    const std::string bytes = file.str();
    const Image image(bytes, Image::Layout::File);
    KernelTable table(image);
    const auto kernel = table.describe(*table.named("first"));
    std::cout << "[\"" << targetOf(image) << "\"," << kernel.ldsSize << ',' << kernel.scratchSize << ','
              << kernel.kernargSize << ',' << kernel.vgprCount << "]\n";
  }
}
