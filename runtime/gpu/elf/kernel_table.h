// The kernels of one code object. Metadata is read only when a kernel is described.
#pragma once

#include <unordered_map>

#include "gpu/elf/image.h"
#include "gpu/elf/kernel_description.h"

namespace hipx::gpu::elf {

class KernelTable {
 public:
  struct Entry {
    std::string_view mangledName;
    uint64_t address;  // of the descriptor, before loading
    bool isVersion2;
    std::string_view metadata = {};
  };

  explicit KernelTable(Image image);

  const Image& image() const { return image_; }

  // In the order of their addresses.
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* at(uint64_t address) const;
  const Entry* named(std::string_view mangledName) const;

  KernelDescription describe(const Entry& entry);
  // Demangling is most of the cost of that.
  KernelDescription describeWithoutName(const Entry& entry);

 private:
  void indexMetadata();

  Image image_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, size_t> byName_;
  bool isMetadataIndexed_ = false;
};

}  // namespace hipx::gpu::elf
