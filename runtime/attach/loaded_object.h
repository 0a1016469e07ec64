// Reads and writes an ELF object that the dynamic loader has mapped.
#pragma once

#include <link.h>

#include <cstdint>
#include <utility>

#include "common/page.h"

namespace hipx::attach {

class LoadedObject {
 public:
  constexpr LoadedObject() = default;
  explicit LoadedObject(const dl_phdr_info& info);

  // Calls `visit(object)` for each object, in the order of loading, until it returns true.
  template <class Visit>
  static bool any(Visit visit) {
    const auto step = [](dl_phdr_info* info, size_t, void* data) -> int {
      return (*static_cast<Visit*>(data))(LoadedObject(*info));
    };
    return dl_iterate_phdr(step, &visit) != 0;
  }

  // These two give an empty one if there is none.
  template <class Predicate>
  static LoadedObject first(Predicate matches) {
    LoadedObject found;
    any([&](const LoadedObject& object) {
      if (matches(object)) found = object;
      return static_cast<bool>(found);
    });
    return found;
  }
  static LoadedObject containing(const void* address);

  explicit operator bool() const { return headers_ != nullptr; }
  bool operator==(const LoadedObject& other) const { return headers_ == other.headers_; }

  uintptr_t base() const { return base_; }
  const char* path() const { return path_; }
  const char* soname() const;
  // Whether it defines `keySymbol`, and its soname starts with `prefix`; or its file's name, if it has no
  // soname.
  bool isLibrary(const char* prefix, const char* keySymbol) const;
  bool contains(const void* address) const { return segment(PT_LOAD, address) != nullptr; }

  // From its lowest address to past its highest, with any holes.
  std::pair<const void*, const void*> extent() const;

  // Where `name` is defined, or null.
  void* find(const char* name) const;

  // The definition that a newly linked program gets, where `name` has several versions. May be null.
  Elf64_Sym* defaultDefinition(const char* name) const;
  void* addressOf(const Elf64_Sym& symbol) const { return reinterpret_cast<void*>(base_ + symbol.st_value); }

  bool hasSeveralVersions(const char* name) const {
    return definition(name, definition(name, nullptr)) != nullptr;
  }

  // What a caller of that definition gets: for an indirect function, the code that it chooses.
  void* findFunction(const char* name) const;

  // Makes every later look-up of `name` (relocation, lazy binding, dlsym) give `to`. An older version
  // that has code of its own may have other parameters too, and is left alone.
  void redirect(const char* name, const void* to) const;
  void redirect(Elf64_Sym& symbol, const void* to) const;

  // Calls `visit(symbol, name)` for each definition. The object must have a GNU hash table.
  template <class Visit>
  void forEachDefinition(Visit visit) const {
    const GnuHash hash(tagPointer<uint32_t>(DT_GNU_HASH));
    for (uint32_t bucket = 0; bucket < hash.bucketCount; bucket++) {
      for (uint32_t index = hash.buckets[bucket]; index != 0; index = hash.after(index))
        visit(symbols_[index], strings_ + symbols_[index].st_name);
    }
  }

  // One atomic store, leaving the page with the protection that the loader gave it.
  void store(void** where, const void* value) const;

  // Calls `visit(word, name)` for each word that the loader fills with the address of a symbol.
  template <class Visit>
  void forEachReference(Visit visit) const {
    forEachAddressTaken(visit);
    forEachCall(visit);
  }

  // What such a word holds. One of data may be unaligned, and another thread may be binding one of the PLT.
  static void* valueOf(void** word) {
    const bool isAligned = reinterpret_cast<uintptr_t>(word) % sizeof *word == 0;
    return isAligned ? __atomic_load_n(word, __ATOMIC_RELAXED) : nullptr;
  }

  // The two kinds of such words: those whose value the object may keep or compare, and those of its PLT.
  template <class Visit>
  void forEachAddressTaken(Visit visit) const {
    visitRelocations(DT_RELA, DT_RELASZ, tagValue(DT_RELACOUNT), visit);
  }
  template <class Visit>
  void forEachCall(Visit visit) const {
    visitRelocations(DT_JMPREL, DT_PLTRELSZ, 0, visit);
  }

  // Calls `visit(type, name, description)` for each ELF note.
  template <class Visit>
  void forEachNote(Visit visit) const {
    for (const Elf64_Phdr* header = headers_; header < headers_ + headerCount_; header++) {
      if (header->p_type != PT_NOTE) continue;
      const uintptr_t mask = header->p_align == 8 ? 7 : 3;
      const uintptr_t end = base_ + header->p_vaddr + header->p_memsz;
      for (uintptr_t at = base_ + header->p_vaddr; at + sizeof(Elf64_Nhdr) <= end;) {
        const auto* note = reinterpret_cast<const Elf64_Nhdr*>(at);
        const uintptr_t description = (at + sizeof *note + note->n_namesz + mask) & ~mask;
        at = (description + note->n_descsz + mask) & ~mask;
        if (at > end || note->n_namesz == 0) continue;
        visit(note->n_type, reinterpret_cast<const char*>(note + 1),
              reinterpret_cast<const char*>(description));
      }
    }
  }

  // Calls `visit(name)` for each symbol version that the object defines.
  template <class Visit>
  void forEachVersion(Visit visit) const {
    for (const char* at = tagPointer<char>(DT_VERDEF); at != nullptr;) {
      const auto* version = reinterpret_cast<const Elf64_Verdef*>(at);
      visit(strings_ + reinterpret_cast<const Elf64_Verdaux*>(at + version->vd_aux)->vda_name);
      at = version->vd_next != 0 ? at + version->vd_next : nullptr;
    }
  }

 private:
  struct GnuHash {
    explicit GnuHash(const uint32_t* table)
        : bucketCount(table[0]),
          buckets(table + 4 + size_t{2} * table[2]),
          chain(buckets + bucketCount - table[1]) {}
    // 0 at the end of a bucket.
    uint32_t after(uint32_t index) const { return (chain[index] & 1) != 0 ? 0 : index + 1; }

    uint32_t bucketCount;
    const uint32_t* buckets;
    const uint32_t* chain;
  };

  const Elf64_Phdr* segment(uint32_t type, const void* address) const;
  uintptr_t tagValue(int64_t tag) const;
  Elf64_Sym* definition(const char* name, const Elf64_Sym* after) const;

  template <class T>
  T* tagPointer(int64_t tag) const {
    // The loader has added the base to some tags, unless .dynamic is read-only.
    const uintptr_t value = tagValue(tag);
    return reinterpret_cast<T*>(value != 0 && value < base_ ? value + base_ : value);
  }

  template <class Visit>
  void visitRelocations(int64_t tableTag, int64_t sizeTag, size_t first, Visit& visit) const {
    const auto* relocations = tagPointer<Elf64_Rela>(tableTag);
    const size_t count = tagValue(sizeTag) / sizeof(Elf64_Rela);
    for (size_t i = first; i < count; i++) {
      const uint32_t type = ELF64_R_TYPE(relocations[i].r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) continue;
      visit(reinterpret_cast<void**>(base_ + relocations[i].r_offset),
            strings_ + symbols_[ELF64_R_SYM(relocations[i].r_info)].st_name);
    }
  }

  uintptr_t base_ = 0;
  const char* path_ = "";
  const Elf64_Phdr* headers_ = nullptr;
  size_t headerCount_ = 0;
  const Elf64_Dyn* dynamic_ = nullptr;
  Elf64_Sym* symbols_ = nullptr;
  const char* strings_ = nullptr;
};

}  // namespace hipx::attach
