#include "gpu/elf/damage.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "common/page.h"
#include "gpu/elf/kernel_table.h"
#include "gpu/elf/msgpack.h"
#include "gpu/elf/target.h"

namespace hipx::gpu::elf {
namespace {

using std::string_view;

constexpr uint8_t kOsAbiHsa = 64;
constexpr uint64_t kMaxAddress = uint64_t{1} << 40;
constexpr uint64_t kMaxPaddingBytes = 64 << 10;
constexpr uint32_t kMaxKernargBytes = 1 << 20;
constexpr uint32_t kMaxScratchBytes = 2 << 20;  // for each work-item; no GPU has more
constexpr size_t kDescriptorBytes = 64;
constexpr uint64_t kEntryAlignment = 256;

// The loader goes by their types, and crashes if one has only the name.
constexpr std::pair<string_view, uint32_t> kReservedSections[] = {{".note", SHT_NOTE},
                                                                  {".symtab", SHT_SYMTAB},
                                                                  {".dynsym", SHT_DYNSYM},
                                                                  {".strtab", SHT_STRTAB},
                                                                  {".rela.dyn", SHT_RELA}};

bool fits(uint64_t start, uint64_t size, uint64_t limit) { return start <= limit && size <= limit - start; }

// Each check relies on those before it.
class Checker {
 public:
  explicit Checker(string_view file) : file_(file), image_(file, Image::Layout::File) {}

  std::string firstFault() {
    (void)(checkHeader() && checkSections() && checkSegments() && checkSymbols() && checkRelocations() &&
           checkNotes() && checkKernels());
    return fault_;
  }

 private:
  bool refuse(const char* what, const std::string& which, const char* fault) {
    fault_ = what + (which.empty() ? "" : ' ' + which.substr(0, 200)) + ' ' + fault;
    return false;
  }
  bool refuse(const char* what, size_t index, const char* fault) {
    return refuse(what, std::to_string(index), fault);
  }

  template <class Entry>
  std::vector<Entry> entriesAt(uint64_t offset, uint64_t count) const {
    std::vector<Entry> entries(count);
    for (size_t i = 0; i < count; i++) entries[i] = readAt<Entry>(file_, offset + i * sizeof(Entry));
    return entries;
  }

  template <class Entry>
  std::vector<Entry> entriesOf(const Elf64_Shdr& table) const {
    return entriesAt<Entry>(table.sh_offset, table.sh_size / sizeof(Entry));
  }

  string_view contentOf(const Elf64_Shdr& section) const {
    return file_.substr(section.sh_offset, section.sh_size);
  }
  uint32_t typeOf(size_t section) const {
    return section < sections_.size() ? sections_[section].sh_type : SHT_NULL;
  }
  bool isSymbolTable(size_t section) const {
    return typeOf(section) == SHT_SYMTAB || typeOf(section) == SHT_DYNSYM;
  }

  // The loaded section that holds all of a range.
  const Elf64_Shdr* sectionAt(uint64_t address, uint64_t size) const {
    const auto found = std::find_if(sections_.begin(), sections_.end(), [&](const Elf64_Shdr& each) {
      return (each.sh_flags & SHF_ALLOC) != 0 && fits(address - each.sh_addr, size, each.sh_size);
    });
    return found != sections_.end() ? &*found : nullptr;
  }

  bool checkHeader() {
    const Elf64_Ehdr& header = image_.header();
    if (header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_ident[EI_VERSION] != EV_CURRENT ||
        header.e_ident[EI_OSABI] != kOsAbiHsa || header.e_version != EV_CURRENT ||
        header.e_phentsize != sizeof(Elf64_Phdr) || header.e_shentsize != sizeof(Elf64_Shdr) ||
        (header.e_phoff | header.e_shoff) % sizeof(uint64_t) != 0) {
      return refuse("its header", "", "is not that of a code object for HSA");
    }
    if (!fits(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), file_.size()) ||
        !fits(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), file_.size())) {
      return refuse("it", "", "is cut off");
    }
    segments_ = entriesAt<Elf64_Phdr>(header.e_phoff, header.e_phnum);
    sections_ = entriesAt<Elf64_Shdr>(header.e_shoff, header.e_shnum);
    if (typeOf(0) != SHT_NULL || typeOf(header.e_shstrndx) != SHT_STRTAB)
      return refuse("it", "", "has no table of section names");
    const std::string inHeader = targetInHeader(header);
    const std::string inMetadata = targetOf(image_);
    const auto processorOf = [](const std::string& target) { return target.substr(0, target.find(':')); };
    if (!inHeader.empty() && processorOf(inHeader) != processorOf(inMetadata))
      return refuse("its header", "", "and its metadata name different GPUs");
    return true;
  }

  bool checkSections() {
    const Elf64_Ehdr& header = image_.header();
    const Elf64_Shdr none{};
    if (std::memcmp(sections_.data(), &none, sizeof none) != 0) return refuse("section", 0, "is not empty");
    if (sections_[header.e_shstrndx].sh_offset > file_.size())
      return refuse("it", "", "has no table of section names");
    std::multimap<uint64_t, uint64_t> used{{0, sizeof header},
                                           {header.e_phoff, segments_.size() * sizeof(Elf64_Phdr)},
                                           {header.e_shoff, sections_.size() * sizeof(Elf64_Shdr)}};
    for (size_t index = 1; index < sections_.size(); index++) {
      const Elf64_Shdr& section = sections_[index];
      const uint64_t size = section.sh_type == SHT_NOBITS ? 0 : section.sh_size;
      if (!fits(section.sh_offset, size, file_.size()))
        return refuse("section", index, "lies outside the file");
      if (size != 0) used.emplace(section.sh_offset, size);
      if (section.sh_name >= sections_[header.e_shstrndx].sh_size)
        return refuse("section", index, "has no name");
      if (!isWellFormed(index)) return refuse("section", index, "has a wrong type, size, alignment or link");
    }
    uint64_t end = 0;
    for (const auto& [offset, size] : used) {
      if (offset < std::exchange(end, offset + size)) return refuse("two of its sections", "", "overlap");
    }
    return true;
  }

  bool isWellFormed(size_t index) const {
    const Elf64_Shdr& section = sections_[index];
    const auto isTableOf = [&](size_t entryBytes) {
      return section.sh_entsize == entryBytes && section.sh_size % entryBytes == 0 &&
             section.sh_offset % sizeof(uint64_t) == 0 && (section.sh_flags & SHF_COMPRESSED) == 0;
    };
    if ((section.sh_addralign & (section.sh_addralign - 1)) != 0) return false;
    const string_view name = textAt(contentOf(sections_[image_.header().e_shstrndx]), section.sh_name);
    for (const auto& [reserved, type] : kReservedSections) {
      if (name == reserved && section.sh_type != type) return false;
    }
    switch (section.sh_type) {
      case SHT_NULL: return false;
      case SHT_STRTAB:
        return section.sh_size != 0 && contentOf(section).back() == '\0' &&
               (section.sh_flags & SHF_COMPRESSED) == 0;
      case SHT_SYMTAB:
      case SHT_DYNSYM: return isTableOf(sizeof(Elf64_Sym)) && typeOf(section.sh_link) == SHT_STRTAB;
      case SHT_RELA:
        return isTableOf(sizeof(Elf64_Rela)) && isSymbolTable(section.sh_link) &&
               section.sh_info < sections_.size() &&
               (section.sh_info == 0) == ((section.sh_flags & SHF_ALLOC) != 0);
      default: return true;
    }
  }

  // The loader copies segments, and finds symbols by sections, so the two must describe the same memory.
  bool checkSegments() {
    std::set<const Elf64_Shdr*> loaded;
    uint64_t end = 0;
    for (size_t index = 0; index < segments_.size(); index++) {
      const Elf64_Phdr& segment = segments_[index];
      if (!fits(segment.p_offset, segment.p_filesz, file_.size()))
        return refuse("segment", index, "lies outside the file");
      if (segment.p_type != PT_LOAD) continue;
      if (segment.p_vaddr < end || segment.p_filesz > segment.p_memsz ||
          !fits(segment.p_vaddr, segment.p_memsz, kMaxAddress))
        return refuse("segment", index, "has a wrong address or size");
      end = segment.p_vaddr + segment.p_memsz;
      uint64_t usedBytes = 0;
      for (const Elf64_Shdr& section : sections_) {
        const bool isInFile = section.sh_type != SHT_NOBITS && section.sh_size != 0;
        const uint64_t start = section.sh_addr - segment.p_vaddr;
        if ((section.sh_flags & SHF_ALLOC) == 0 ||
            !fits(start, section.sh_size, isInFile ? segment.p_filesz : segment.p_memsz))
          continue;
        if (isInFile && section.sh_offset - segment.p_offset != start) continue;
        loaded.insert(&section);
        usedBytes = std::max(usedBytes, start + section.sh_size);
      }
      if (segment.p_memsz - usedBytes > kMaxPaddingBytes)
        return refuse("segment", index, "is larger than its sections");
    }
    for (size_t index = 1; index < sections_.size(); index++) {
      const Elf64_Shdr& section = sections_[index];
      if ((section.sh_flags & SHF_ALLOC) != 0 && section.sh_size != 0 && loaded.count(&section) == 0)
        return refuse("section", index, "is in no segment");
    }
    return true;
  }

  bool isSound(const Elf64_Sym& symbol) const {
    const int type = ELF64_ST_TYPE(symbol.st_info);
    const bool isLoaded =
        type == kVersion2KernelSymbol || (ELF64_ST_BIND(symbol.st_info) != STB_LOCAL && type == STT_OBJECT);
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS) return !isLoaded;
    if (symbol.st_shndx >= sections_.size()) return false;
    const Elf64_Shdr& section = sections_[symbol.st_shndx];
    if (!isLoaded && type != STT_FUNC) return true;
    return (section.sh_flags & SHF_ALLOC) != 0 &&
           fits(symbol.st_value - section.sh_addr, symbol.st_size, section.sh_size);
  }

  // The loader reads the full table and hipx the dynamic one, by way of the segments. They must agree.
  bool checkSymbols() {
    std::map<uint32_t, std::map<string_view, Elf64_Sym>> tables;
    for (size_t index = 1; index < sections_.size(); index++) {
      if (!isSymbolTable(index)) continue;
      if (tables.count(typeOf(index)) != 0) return refuse("section", index, "is a second table of symbols");
      auto& table = tables[typeOf(index)];
      const string_view names = contentOf(sections_[sections_[index].sh_link]);
      for (const Elf64_Sym& symbol : entriesOf<Elf64_Sym>(sections_[index])) {
        if (symbol.st_name >= names.size()) return refuse("a symbol in section", index, "has no name");
        const string_view name = &names[symbol.st_name];
        if (!isSound(symbol)) return refuse("the symbol", std::string(name), "lies outside its section");
        if (ELF64_ST_BIND(symbol.st_info) != STB_LOCAL && !table.emplace(name, symbol).second)
          return refuse("the symbol", std::string(name), "is there twice");
      }
    }
    const std::vector<Symbol> bySegments = image_.dynamicSymbols();
    bool agree = bySegments.size() == tables[SHT_DYNSYM].size();
    for (const Symbol& symbol : bySegments) {
      for (const auto& [type, table] : tables) {
        const auto found = table.find(symbol.name);
        agree = agree && found != table.end() && found->second.st_value == symbol.address &&
                found->second.st_size == symbol.size && ELF64_ST_TYPE(found->second.st_info) == symbol.type &&
                (found->second.st_shndx != SHN_UNDEF) == symbol.isDefined;
      }
      if (symbol.isDefined && symbol.type == STT_FUNC) functions_[symbol.name] = symbol;
    }
    return agree || refuse("its tables of symbols", "", "do not agree");
  }

  bool checkRelocations() {
    // R_AMDGPU_ABS32_LO, ABS32_HI, ABS64, ABS32 and RELATIVE64, with the bytes that each writes.
    const std::map<uint32_t, uint64_t> widths{{1, 4}, {2, 4}, {3, 8}, {6, 4}, {13, 8}};
    for (size_t index = 1; index < sections_.size(); index++) {
      if (typeOf(index) != SHT_RELA || sections_[index].sh_info != 0) continue;
      const std::vector<Elf64_Sym> symbols = entriesOf<Elf64_Sym>(sections_[sections_[index].sh_link]);
      for (const Elf64_Rela& relocation : entriesOf<Elf64_Rela>(sections_[index])) {
        const auto width = widths.find(ELF64_R_TYPE(relocation.r_info));
        const size_t position = ELF64_R_SYM(relocation.r_info);
        const auto hasPlace = [&](const Elf64_Sym& symbol) {
          return ELF64_ST_TYPE(symbol.st_info) == STT_NOTYPE || sectionAt(symbol.st_value, 0) != nullptr;
        };
        if (width == widths.end() || sectionAt(relocation.r_offset, width->second) == nullptr ||
            position >= symbols.size() || !hasPlace(symbols[position])) {
          return refuse("section", index, "has a relocation that cannot be applied");
        }
      }
    }
    return true;
  }

  bool checkNotes() {
    for (size_t index = 1; index < sections_.size(); index++) {
      const string_view notes = typeOf(index) == SHT_NOTE ? contentOf(sections_[index]) : string_view();
      uint64_t end = 0;
      while (end < notes.size()) {
        const auto note = readAt<Elf64_Nhdr>(notes, end);
        end += sizeof note + paddedTo4(note.n_namesz) + paddedTo4(note.n_descsz);
      }
      if (end > paddedTo4(notes.size())) return refuse("section", index, "ends within a note");
    }
    for (const string_view note : image_.metadata()) {
      MessagePack reader(note);
      reader.skip();
      if (reader.isDamaged()) return refuse("its metadata", "", "cannot be read");
    }
    return true;
  }

  bool checkKernels() {
    KernelTable table(image_);
    for (const KernelTable::Entry& entry : table.entries()) {
      const std::string name(entry.mangledName);
      if (image_.from(entry.address).size() < kDescriptorBytes)
        return refuse("the kernel", name, "has no descriptor");
      const KernelDescription kernel = table.describeWithoutName(entry);
      if (kernel.kernargSize > kMaxKernargBytes || kernel.scratchSize > kMaxScratchBytes)
        return refuse("the kernel", name, "asks for more arguments or scratch than a GPU can have");
      const uint64_t start = entry.address + kernel.entryOffset;
      const Elf64_Shdr* code = sectionAt(start, sizeof(uint32_t));
      const auto function = functions_.find(entry.mangledName);
      const bool hasSymbol = function != functions_.end();
      if (code == nullptr || code->sh_type != SHT_PROGBITS || (code->sh_flags & SHF_EXECINSTR) == 0 ||
          start % kEntryAlignment != 0 || (hasSymbol && function->second.address != start)) {
        return refuse("the kernel", name, "does not start at its code");
      }
      // No compiler makes 16 instructions in a row that are all zeros.
      const std::string zeros(64, '\0');
      const uint64_t size = std::max<uint64_t>(hasSymbol ? function->second.size : 0, zeros.size());
      if (contentOf(*code).substr(start - code->sh_addr, size).find(zeros) != string_view::npos)
        return refuse("the kernel", name, "has zeros in place of its code");
    }
    return true;
  }

  const string_view file_;
  const Image image_;
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Shdr> sections_;
  std::map<string_view, Symbol> functions_;
  std::string fault_;
};

}  // namespace

std::string damageIn(string_view file) { return Checker(file).firstFault(); }

}  // namespace hipx::gpu::elf
