// The `__device__` and `__constant__` variables of a code object, and how another one comes to use them.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "gpu/elf/image.h"

namespace hipx::gpu::elf {

struct Variable {
  uint64_t address;
  uint64_t size;
};
using Variables = std::map<std::string, Variable, std::less<>>;

// Those that the host can look up.
Variables exportedVariables(const Image& image);

// The others that kernels can write. Only the file names them, and not what the loader keeps of it.
Variables staticVariables(std::string_view file);

// Both kinds.
Variables variablesInFile(std::string_view file);

// The name of one that `code` only declares, and that is not among `variables`. Empty if there is none.
std::string firstMissing(const Image& code, const Variables& variables);

struct SharingCode {
  std::string file;
  std::vector<std::string> warnings;
};

// Changes a linked, undamaged file so that it uses each of `originals` in place of its own variable of that
// name. Their code object lies at `base`.
SharingCode shareVariables(std::string_view file, const Variables& originals, uint64_t base);

}  // namespace hipx::gpu::elf
