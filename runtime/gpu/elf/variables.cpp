#include "gpu/elf/variables.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "common/demangle.h"
#include "common/text.h"

namespace hipx::gpu::elf {
namespace {

using std::string_view;

// Compilers fold a constant index into an array's address, as for `table[i - 1]`, and linking leaves no
// trace of which array that was. Up to these distances such an address is likely, and conceivable.
constexpr uint64_t kLikelyBias = 32;
constexpr uint64_t kGreatestBias = 4096;

enum Relocation : uint32_t { kLowHalf = 1, kHighHalf = 2, kAbsolute64 = 3, kRelative64 = 13 };

// Such as descriptors, and the objects behind `threadIdx`.
bool isCompilersOwn(string_view name) {
  return name.rfind("__", 0) == 0 || name.find('.') != string_view::npos ||
         name.find("__HIP_") != string_view::npos;
}

class Sections : public std::vector<Elf64_Shdr> {
 public:
  explicit Sections(string_view file) : file_(file), header_(readAt<Elf64_Ehdr>(file, 0)) {
    for (size_t index = 0; index < header_.e_shnum; index++)
      push_back(readAt<Elf64_Shdr>(file, offsetOf(index)));
  }

  uint64_t offsetOf(size_t index) const { return header_.e_shoff + index * sizeof(Elf64_Shdr); }

  const Elf64_Shdr* holding(uint64_t address) const {
    const auto found = std::find_if(begin(), end(), [&](const Elf64_Shdr& each) {
      return (each.sh_flags & SHF_ALLOC) != 0 && address - each.sh_addr < each.sh_size;
    });
    return found != end() ? &*found : nullptr;
  }

  // Tables of virtual functions are writable only for the loader.
  bool isWritableData(const Elf64_Shdr& section) const {
    const string_view name = textIn(header_.e_shstrndx, section.sh_name);
    return name.rfind(".bss", 0) == 0 || (name.rfind(".data", 0) == 0 && name.rfind(".data.rel.ro", 0) != 0);
  }

  template <class Visit>
  void forEachObject(Visit visit) const {
    for (const Elf64_Shdr& table : *this) {
      if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) continue;
      for (uint64_t at = 0; at < std::min<uint64_t>(table.sh_size, file_.size()); at += sizeof(Elf64_Sym)) {
        const auto symbol = readAt<Elf64_Sym>(file_, table.sh_offset + at);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx >= size()) continue;
        const bool isStatic =
            ELF64_ST_BIND(symbol.st_info) == STB_LOCAL && isWritableData((*this)[symbol.st_shndx]);
        visit(textIn(table.sh_link, symbol.st_name), Variable{symbol.st_value, symbol.st_size}, isStatic);
      }
    }
  }

  string_view textIn(size_t table, uint64_t offset) const {
    return table < size() ? textAt(file_, (*this)[table].sh_offset + offset) : string_view();
  }

 private:
  string_view file_;
  Elf64_Ehdr header_;
};

class Sharer {
 public:
  Sharer(string_view file, const Variables& originals, uint64_t base)
      : file_(file), sections_(file), originals_(originals), base_(base), result_{std::string(file), {}} {}

  SharingCode share() && {
    const Variables variables = variablesInFile(file_);
    sections_.forEachObject([&](string_view name, Variable place, bool) {
      if (place.size == 0 || endsWith(name, ".kd") || name.find("__HIP_") != string_view::npos ||
          name.rfind("__hip_cuid", 0) == 0)
        return;
      if (objects_.count(place.address) == 0)
        objects_[place.address] = {name, place, variables.count(name) != 0 ? shiftOf(name, place) : 0};
    });
    for (size_t index = 0; index < sections_.size(); index++) {
      if (sections_[index].sh_type == SHT_RELA && sections_[index].sh_info == 0) applyRelocations(index);
    }
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type == SHT_PROGBITS && (section.sh_flags & SHF_EXECINSTR) != 0) changeCode(section);
    }
    return std::move(result_);
  }

 private:
  struct Object {
    string_view name;
    Variable place;
    uint64_t shift;  // from its address in the file to the original on the GPU; 0 if it is not shared
  };

  void warnOnce(const std::string& text) {
    auto& all = result_.warnings;
    if (std::find(all.begin(), all.end(), text) == all.end()) all.push_back(text);
  }

  uint64_t shiftOf(string_view name, Variable own) {
    const auto original = originals_.find(name);
    if (original == originals_.end() || isCompilersOwn(name)) return 0;
    if (original->second.size == own.size) return base_ + original->second.address - own.address;
    warnOnce("a replacement has its own copy of the variable " + demangle(std::string(name)) +
             ", as that has " + std::to_string(own.size) + " bytes and the program's " +
             std::to_string(original->second.size));
    return 0;
  }

  // Strings and the like have no symbols, and lie among the constant variables.
  bool isNamelessData(uint64_t address, uint64_t nextObject) const {
    const Elf64_Shdr* section = sections_.holding(address);
    if (slots_.count(address) != 0) return true;
    if (section == nullptr || section->sh_type != SHT_PROGBITS || (section->sh_flags & SHF_WRITE) != 0)
      return false;
    const uint64_t offset = section->sh_offset + address - section->sh_addr;
    const bool isPadding =
        nextObject - address <= kLikelyBias &&
        file_.substr(offset, nextObject - address).find_first_not_of('\0') == string_view::npos;
    bool isDescriptor = false;
    sections_.forEachObject(
        [&](string_view, Variable place, bool) { isDescriptor |= address - place.address < place.size; });
    return (section->sh_flags & SHF_EXECINSTR) != 0 || !(isPadding || isDescriptor);
  }

  // That of the variable which an address in the file was made from.
  uint64_t shiftAt(uint64_t address, bool isInCode) {
    const auto after = objects_.upper_bound(address);
    const Object* next = after != objects_.end() ? &after->second : nullptr;
    const Object* last = after != objects_.begin() ? &std::prev(after)->second : nullptr;
    const uint64_t toNext = next != nullptr ? next->place.address - address : UINT64_MAX;
    if (last != nullptr && address - last->place.address < last->place.size) {
      if (isInCode && toNext <= kLikelyBias && toNext <= next->place.size / 4 && next->shift != last->shift) {
        // Code has little use for the address of the middle of a number.
        if (last->place.size <= sizeof(uint64_t) && address != last->place.address) return next->shift;
        warnOnce("a replacement's variables lie otherwise than the program's, so a negative offset from " +
                 demangle(std::string(next->name)) + " would be taken for " +
                 demangle(std::string(last->name)) +
                 "; define them as the program does, or declare them extern");
      }
      return last->shift;
    }
    const uint64_t fromLast = last != nullptr ? address - last->place.address - last->place.size : UINT64_MAX;
    // A gap is mostly the padding before an array.
    const Object* nearest = toNext <= std::max(fromLast, kLikelyBias) ? next : last;
    if (std::min(toNext, fromLast) > kGreatestBias || nearest->shift == 0) return 0;
    return isNamelessData(address, address + toNext) ? 0 : nearest->shift;
  }

  template <class T>
  void put(uint64_t offset, const T& value) {
    if (offset <= file_.size() - sizeof value) std::memcpy(&result_.file[offset], &value, sizeof value);
  }

  // 0 if it does not lead to a shared variable.
  uint64_t valueOf(const Elf64_Rela& relocation, const Elf64_Shdr& symbols) {
    const auto addend = static_cast<uint64_t>(relocation.r_addend);
    if (ELF64_R_TYPE(relocation.r_info) == kRelative64) {
      const uint64_t shift = shiftAt(addend, false);
      return shift != 0 ? addend + shift : 0;
    }
    const auto symbol =
        readAt<Elf64_Sym>(file_, symbols.sh_offset + ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
    if (symbol.st_shndx == SHN_UNDEF) {
      const auto original = originals_.find(sections_.textIn(symbols.sh_link, symbol.st_name));
      return original != originals_.end() ? base_ + original->second.address + addend : 0;
    }
    const auto own = objects_.find(symbol.st_value);
    return own != objects_.end() && own->second.shift != 0 ? symbol.st_value + own->second.shift + addend : 0;
  }

  // Those that are applied here are taken out of the table, so that the loader does not undo them.
  void applyRelocations(size_t index) {
    Elf64_Shdr table = sections_[index];
    const uint64_t end = table.sh_offset + std::exchange(table.sh_size, 0);
    for (uint64_t at = table.sh_offset; at < end; at += sizeof(Elf64_Rela)) {
      const auto relocation = readAt<Elf64_Rela>(file_, at);
      const uint64_t value = valueOf(relocation, sections_[table.sh_link]);
      const Elf64_Shdr* home = sections_.holding(relocation.r_offset);
      slots_.insert(relocation.r_offset);
      if (value == 0 || home == nullptr || home->sh_type == SHT_NOBITS) {
        put(table.sh_offset + std::exchange(table.sh_size, table.sh_size + sizeof relocation), relocation);
        continue;
      }
      const uint64_t offset = home->sh_offset + relocation.r_offset - home->sh_addr;
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      if (type == kAbsolute64 || type == kRelative64) {
        put(offset, value);
      } else {
        put(offset, static_cast<uint32_t>(type == kHighHalf ? value >> 32 : value));
      }
    }
    put(sections_.offsetOf(index), table);
  }

  // Code reaches a variable by `s_getpc_b64`, and then `s_add_u32` and `s_addc_u32` of the distance. These
  // two are made to add the original's address to 0. They are encoded alike on every GPU.
  void changeCode(const Elf64_Shdr& section) {
    constexpr uint32_t kOneOperand = 0x17d, kControl = 0x17f, kAdd = 0x100, kAddWithCarry = 0x104;
    constexpr uint32_t kZero = 128, kLiteral = 255;
    const auto word = [&](uint64_t at) { return readAt<uint32_t>(file_, at); };
    const auto isGetPc = [](uint32_t first) {
      const uint32_t opcode = (first >> 8) & 255;
      return first >> 23 == kOneOperand && (opcode == 0x1c || opcode == 0x1f || opcode == 0x47);
    };
    // Later GPUs have waits and a widening of the address in between.
    const auto find = [&](uint64_t from, uint32_t opcode, uint32_t number) -> uint64_t {
      for (uint64_t at = from; at < from + 4 * sizeof(uint32_t); at += sizeof(uint32_t)) {
        if (word(at) == (opcode << 23 | number << 16 | kLiteral << 8 | number)) return at;
        if (word(at) >> 23 != kControl && (word(at) >> 23 != kOneOperand || isGetPc(word(at)))) break;
      }
      return 0;
    };
    for (uint64_t at = section.sh_offset; at < section.sh_offset + section.sh_size; at += sizeof(uint32_t)) {
      if (!isGetPc(word(at))) continue;
      const uint32_t number = (word(at) >> 16) & 127;
      const uint64_t low = find(at + 4, kAdd, number);
      const uint64_t high = low != 0 ? find(low + 8, kAddWithCarry, number + 1) : 0;
      if (high == 0) continue;
      const uint64_t address =
          section.sh_addr + (at + 4 - section.sh_offset) + (uint64_t{word(high + 4)} << 32 | word(low + 4));
      const uint64_t shift = shiftAt(address, true);
      if (shift == 0) continue;
      put(low, std::array{(word(low) & ~255U) | kZero, static_cast<uint32_t>(address + shift)});
      put(high, std::array{(word(high) & ~255U) | kZero, static_cast<uint32_t>((address + shift) >> 32)});
    }
  }

  const string_view file_;
  const Sections sections_;
  const Variables& originals_;
  const uint64_t base_;
  std::map<uint64_t, Object> objects_;  // by address
  std::set<uint64_t> slots_;            // the addresses that relocations fill in
  SharingCode result_;
};

}  // namespace

Variables exportedVariables(const Image& image) {
  Variables variables;
  for (const Symbol& symbol : image.dynamicSymbols()) {
    if (symbol.isDefined && symbol.type == STT_OBJECT)
      variables[std::string(symbol.name)] = {symbol.address, symbol.size};
  }
  return variables;
}

Variables staticVariables(string_view file) {
  Variables variables;
  Sections(file).forEachObject([&](string_view name, Variable place, bool isStatic) {
    if (isStatic) variables[std::string(name)] = place;
  });
  return variables;
}

Variables variablesInFile(string_view file) {
  Variables variables = exportedVariables(Image(file, Image::Layout::File));
  variables.merge(staticVariables(file));
  return variables;
}

std::string firstMissing(const Image& code, const Variables& variables) {
  for (const Symbol& symbol : code.dynamicSymbols()) {
    if (!symbol.isDefined && variables.count(symbol.name) == 0) return demangle(std::string(symbol.name));
  }
  return "";
}

SharingCode shareVariables(string_view file, const Variables& originals, uint64_t base) {
  return Sharer(file, originals, base).share();
}

}  // namespace hipx::gpu::elf
