// Prints a line for each file: its kernels, each with the offset and size of its arguments.
#include <cstdio>
#include <fstream>
#include <iterator>

#include "chipstar/spirv.cpp"  // NOLINT(bugprone-suspicious-include): libhipx_sdk does not export it

int main(int argc, char** argv) {
  for (int file = 1; file < argc; file++) {
    std::ifstream stream(argv[file], std::ios::binary);
    // Of just this size, so that a sanitizer sees any read past its end.
    std::vector<char> bytes(std::istreambuf_iterator<char>(stream), {});
    bytes.shrink_to_fit();
    for (const auto& kernel : hipx::chipstar::kernelsIn({bytes.data(), bytes.size()})) {
      for (const char character : kernel.mangledName) putchar(isalnum(character) != 0 ? character : '_');
      putchar('(');
      for (const auto& argument : kernel.arguments)
        printf(" %s%u+%u", argument.isPointer() ? "*" : "", argument.offset, argument.size);
      printf(" );");
    }
    putchar('\n');
  }
}
