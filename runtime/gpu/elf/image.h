// A GPU ELF file, read in place through its program headers. Every read is checked against its size.
#pragma once

#include <elf.h>

#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

namespace hipx::gpu::elf {

template <class T>
T readAt(std::string_view bytes, uint64_t offset) {
  T value{};
  if (offset <= bytes.size() && sizeof value <= bytes.size() - offset) {
    std::memcpy(&value, bytes.data() + offset, sizeof value);
  }
  return value;
}

// Up to the next zero byte.
inline std::string_view textAt(std::string_view bytes, uint64_t offset) {
  return offset <= bytes.size() ? bytes.substr(offset, bytes.find('\0', offset) - offset)
                                : std::string_view();
}

// The type of a kernel's symbol in code objects of version 2. Later ones have a descriptor, named NAME.kd.
constexpr uint8_t kVersion2KernelSymbol = 10;

struct Symbol {
  std::string_view name;
  uint64_t address;
  uint64_t size;
  uint8_t type;
  bool isDefined;
};

class Image {
 public:
  enum class Layout : uint8_t { File, Loaded };

  // `bytes` must outlive the image, and all that it returns.
  Image(std::string_view bytes, Layout layout);

  // If not, the image has no symbols and no metadata.
  bool isGpuCode() const { return isGpuCode_; }
  const Elf64_Ehdr& header() const { return header_; }

  // From a virtual address to the end of what the file holds of its segment.
  std::string_view from(uint64_t address) const;

  std::vector<Symbol> dynamicSymbols() const;

  // MessagePack notes. Linking several objects can leave one for each; version 2 has none.
  std::vector<std::string_view> metadata() const;

 private:
  std::string_view contentOf(const Elf64_Phdr& segment) const;

  std::string_view bytes_;
  Layout layout_;
  Elf64_Ehdr header_;
  bool isGpuCode_;
  std::vector<Elf64_Phdr> segments_;
};

}  // namespace hipx::gpu::elf
