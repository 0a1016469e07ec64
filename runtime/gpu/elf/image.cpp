#include "gpu/elf/image.h"

#include <algorithm>
#include <map>

#include "common/page.h"

namespace hipx::gpu::elf {
namespace {

constexpr uint16_t kMachineAmdgpu = 224;
constexpr uint32_t kMetadataNote = 32;

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size = UINT64_MAX) {
  return offset <= bytes.size() ? bytes.substr(offset, size) : std::string_view();
}

}  // namespace

Image::Image(std::string_view bytes, Layout layout)
    : bytes_(bytes),
      layout_(layout),
      header_(readAt<Elf64_Ehdr>(bytes, 0)),
      isGpuCode_(std::memcmp(header_.e_ident, ELFMAG, SELFMAG) == 0 &&
                 header_.e_ident[EI_CLASS] == ELFCLASS64 && header_.e_machine == kMachineAmdgpu) {
  if (!isGpuCode_) return;
  const std::string_view table = slice(bytes, header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr));
  for (size_t at = 0; at < table.size(); at += sizeof(Elf64_Phdr)) {
    segments_.push_back(readAt<Elf64_Phdr>(table, at));
  }
}

std::string_view Image::contentOf(const Elf64_Phdr& segment) const {
  return slice(bytes_, layout_ == Layout::File ? segment.p_offset : segment.p_vaddr, segment.p_filesz);
}

std::string_view Image::from(uint64_t address) const {
  for (const Elf64_Phdr& segment : segments_) {
    const uint64_t offset = address - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && offset < segment.p_filesz) return slice(contentOf(segment), offset);
  }
  return {};
}

std::vector<Symbol> Image::dynamicSymbols() const {
  std::map<int64_t, uint64_t> dynamic;
  for (const Elf64_Phdr& segment : segments_) {
    const std::string_view entries = segment.p_type == PT_DYNAMIC ? contentOf(segment) : std::string_view();
    for (size_t at = 0; at < entries.size(); at += sizeof(Elf64_Dyn)) {
      const auto entry = readAt<Elf64_Dyn>(entries, at);
      dynamic.emplace(entry.d_tag, entry.d_un.d_val);
    }
  }
  const uint64_t start = dynamic[DT_SYMTAB];
  if (start == 0) return {};

  // Only the older kind of hash table counts the symbols. Without it, they end where the next table starts.
  uint64_t size = UINT64_MAX;
  for (const int64_t tag : {DT_GNU_HASH, DT_STRTAB, DT_VERSYM}) {
    if (dynamic[tag] > start) size = std::min(size, dynamic[tag] - start);
  }
  if (dynamic[DT_HASH] != 0) size = readAt<uint32_t>(from(dynamic[DT_HASH]), 4) * sizeof(Elf64_Sym);

  const std::string_view table = slice(from(start), 0, size);
  const std::string_view names = slice(from(dynamic[DT_STRTAB]), 0, dynamic[DT_STRSZ]);
  std::vector<Symbol> symbols;
  for (size_t at = 0; at < table.size(); at += sizeof(Elf64_Sym)) {
    const auto symbol = readAt<Elf64_Sym>(table, at);
    const std::string_view name = textAt(names, symbol.st_name);
    const uint8_t type = ELF64_ST_TYPE(symbol.st_info);
    if (name.empty()) continue;
    symbols.push_back({name, symbol.st_value, symbol.st_size, type, symbol.st_shndx != SHN_UNDEF});
  }
  return symbols;
}

std::vector<std::string_view> Image::metadata() const {
  std::vector<std::string_view> found;
  for (const Elf64_Phdr& segment : segments_) {
    std::string_view notes = segment.p_type == PT_NOTE ? contentOf(segment) : std::string_view();
    while (notes.size() >= sizeof(Elf64_Nhdr)) {
      const auto note = readAt<Elf64_Nhdr>(notes, 0);
      const uint64_t contentAt = sizeof note + paddedTo4(note.n_namesz);
      if (note.n_type == kMetadataNote && slice(notes, sizeof note, 6) == "AMDGPU") {
        found.push_back(slice(notes, contentAt, note.n_descsz));
      }
      notes = slice(notes, contentAt + paddedTo4(note.n_descsz));
    }
  }
  return found;
}

}  // namespace hipx::gpu::elf
