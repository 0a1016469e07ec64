// The program and the libraries that are in this process.
#pragma once

#include <link.h>

#include <cerrno>
#include <string_view>

#include "common/types.h"

namespace vgpu {

struct LoadedObject : dl_phdr_info {
  std::string_view fileName() const {
    const std::string_view path = *dlpi_name ? dlpi_name : program_invocation_name;
    return path.substr(path.rfind('/') + 1);
  }
  bool nameStartsWith(std::string_view prefix) const { return fileName().substr(0, prefix.size()) == prefix; }

  // Calls `visit` with the header, and the bytes that the file gave it.
  template <class Visit>
  void forEachSegment(u32 type, Visit visit) const {
    for (const Elf64_Phdr* header = dlpi_phdr; header != dlpi_phdr + dlpi_phnum; header++) {
      if (header->p_type != type) continue;
      visit(*header,
            std::string_view(reinterpret_cast<char*>(dlpi_addr + header->p_vaddr), header->p_filesz));
    }
  }

  // The rest of the segment of this type that holds `address`, or nothing.
  std::string_view bytesFrom(u64 address, u32 type = PT_LOAD) const {
    std::string_view rest;
    forEachSegment(type, [&](const Elf64_Phdr&, std::string_view bytes) {
      const u64 offset = address - reinterpret_cast<u64>(bytes.data());
      if (offset < bytes.size()) rest = bytes.substr(offset);
    });
    return rest;
  }
};

template <class Visit>
void forEachLoadedObject(Visit visit) {
  const auto call = [](dl_phdr_info* object, size_t, void* function) {
    (*static_cast<Visit*>(function))(LoadedObject{*object});
    return 0;
  };
  dl_iterate_phdr(call, &visit);
}

}  // namespace vgpu
