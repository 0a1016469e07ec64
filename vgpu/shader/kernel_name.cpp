#include "shader/kernel_name.h"

#include <cxxabi.h>
#include <elf.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>

#include "common/bit_field.h"
#include "shader/memory_view.h"

namespace vgpu {
namespace {

constexpr u64 kImageAlignment = 256;

template <class T>
T read(MemoryView& memory, u64 address) {
  T value;
  memory.read(address, &value, sizeof value);
  return value;
}

// The first segment of a code object begins with its ELF header, and holds the descriptors.
u64 findImage(MemoryView& memory, u64 inside) {
  u64 address = inside & -kImageAlignment;
  while (memcmp(read<Elf64_Ehdr>(memory, address).e_ident, ELFMAG, SELFMAG) != 0) address -= kImageAlignment;
  return address;
}

std::map<i64, u64> readDynamicSection(MemoryView& memory, u64 image) {
  std::map<i64, u64> entries;
  const auto header = read<Elf64_Ehdr>(memory, image);
  for (u32 n = 0; n < header.e_phnum; n++) {
    const auto segment = read<Elf64_Phdr>(memory, image + header.e_phoff + n * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_DYNAMIC) continue;
    for (u64 at = 0; at < segment.p_filesz; at += sizeof(Elf64_Dyn)) {
      const auto entry = read<Elf64_Dyn>(memory, image + segment.p_vaddr + at);
      entries[entry.d_tag] = entry.d_un.d_val;
    }
  }
  return entries;
}

std::string findSymbol(MemoryView& memory, u64 address) {
  const u64 image = findImage(memory, address);
  std::map<i64, u64> dynamic = readDynamicSection(memory, image);
  if (dynamic.count(DT_HASH) == 0) return "";
  const u32 count = read<u32>(memory, image + dynamic[DT_HASH] + sizeof(u32));
  for (u32 n = 0; n < count; n++) {
    const auto symbol = read<Elf64_Sym>(memory, image + dynamic[DT_SYMTAB] + n * sizeof(Elf64_Sym));
    if (image + symbol.st_value != address) continue;
    std::string name;
    const u64 start = image + dynamic[DT_STRTAB] + symbol.st_name;
    while (const char c = read<char>(memory, start + name.size())) name += c;
    return name.substr(0, name.rfind(".kd"));
  }
  return "";
}

std::string demangle(const std::string& name) {
  if (name.rfind("_Z", 0) != 0) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), free);
  return text ? text.get() : name;
}

}  // namespace

std::string findKernelSymbol(const GpuMemory& memory, u64 descriptorAddress) {
  try {
    MemoryView view(memory);
    std::string name = findSymbol(view, descriptorAddress);
    if (!name.empty()) return name;
  } catch (const MemoryFault&) {
    // The runtime's own kernels are bare code, so the search runs off the mapping.
  }
  return "at " + hexadecimal(descriptorAddress);
}

std::string findKernelName(const GpuMemory& memory, u64 descriptorAddress) {
  return demangle(findKernelSymbol(memory, descriptorAddress));
}

}  // namespace vgpu
