#include "attach/loaded_object.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "common/gaps.h"

namespace hipx::attach {

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : base_(info.dlpi_addr), path_(info.dlpi_name), headers_(info.dlpi_phdr), headerCount_(info.dlpi_phnum) {
  for (const Elf64_Phdr* header = headers_; header < headers_ + headerCount_; header++) {
    if (header->p_type == PT_DYNAMIC) dynamic_ = reinterpret_cast<const Elf64_Dyn*>(base_ + header->p_vaddr);
  }
  symbols_ = tagPointer<Elf64_Sym>(DT_SYMTAB);
  strings_ = tagPointer<char>(DT_STRTAB);
}

const char* LoadedObject::soname() const { return strings_ != nullptr ? strings_ + tagValue(DT_SONAME) : ""; }

bool LoadedObject::isLibrary(const char* prefix, const char* keySymbol) const {
  const auto fits = [&](const char* name) { return strncmp(name, prefix, strlen(prefix)) == 0; };
  if (*soname() != 0) return fits(soname()) && find(keySymbol) != nullptr;
  char file[PATH_MAX];
  return find(keySymbol) != nullptr &&
         (fits(basename(path_)) || (realpath(path_, file) != nullptr && fits(basename(file))));
}

LoadedObject LoadedObject::containing(const void* address) {
  return first([&](const LoadedObject& object) { return object.contains(address); });
}

const Elf64_Phdr* LoadedObject::segment(uint32_t type, const void* address) const {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - base_;
  for (const Elf64_Phdr* header = headers_; header < headers_ + headerCount_; header++) {
    if (header->p_type == type && offset - header->p_vaddr < header->p_memsz) return header;
  }
  return nullptr;
}

std::pair<const void*, const void*> LoadedObject::extent() const {
  uintptr_t start = UINTPTR_MAX, end = 0;
  for (const Elf64_Phdr* header = headers_; header < headers_ + headerCount_; header++) {
    if (header->p_type != PT_LOAD) continue;
    start = std::min(start, base_ + header->p_vaddr);
    end = std::max(end, base_ + header->p_vaddr + header->p_memsz);
  }
  return {reinterpret_cast<void*>(start), reinterpret_cast<void*>(end)};
}

uintptr_t LoadedObject::tagValue(int64_t tag) const {
  for (const Elf64_Dyn* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

// A name has one definition for each of its versions; `after` steps through them.
Elf64_Sym* LoadedObject::definition(const char* name, const Elf64_Sym* after) const {
  Elf64_Sym* found = nullptr;
  const auto matches = [&](uint32_t index) {
    Elf64_Sym* symbol = symbols_ + index;
    const bool isLater = after == nullptr || symbol > after;
    if (isLater && symbol->st_shndx != SHN_UNDEF && strcmp(strings_ + symbol->st_name, name) == 0)
      found = symbol;
    return found != nullptr;
  };
  if (const auto* table = tagPointer<uint32_t>(DT_GNU_HASH)) {
    const GnuHash hash(table);
    uint32_t code = 5381;
    for (const char* c = name; *c != 0; c++) code = code * 33 + static_cast<unsigned char>(*c);
    uint32_t index = hash.buckets[code % hash.bucketCount];
    while (index != 0 && !matches(index)) index = hash.after(index);
  } else if (const auto* oldTable = tagPointer<uint32_t>(DT_HASH)) {
    const uint32_t symbolCount = oldTable[1];
    for (uint32_t index = 1; index < symbolCount && !matches(index);) index++;
  }
  return found;
}

void* LoadedObject::find(const char* name) const {
  const Elf64_Sym* symbol = definition(name, nullptr);
  return symbol != nullptr ? addressOf(*symbol) : nullptr;
}

Elf64_Sym* LoadedObject::defaultDefinition(const char* name) const {
  constexpr uint16_t kOlderVersion = 0x8000;
  const auto* versions = tagPointer<uint16_t>(DT_VERSYM);
  Elf64_Sym* symbol = definition(name, nullptr);
  while (symbol != nullptr && versions != nullptr && (versions[symbol - symbols_] & kOlderVersion) != 0)
    symbol = definition(name, symbol);
  return symbol;
}

void* LoadedObject::findFunction(const char* name) const {
  const Elf64_Sym* symbol = defaultDefinition(name);
  if (symbol == nullptr) return nullptr;
  void* address = addressOf(*symbol);
  return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? reinterpret_cast<void* (*)()>(address)() : address;
}

void LoadedObject::redirect(const char* name, const void* to) const {
  const Elf64_Sym* current = defaultDefinition(name);
  const Elf64_Addr code = current != nullptr ? current->st_value : 0;
  for (Elf64_Sym* symbol = nullptr; (symbol = definition(name, symbol)) != nullptr;) {
    if (symbol->st_value == code) redirect(*symbol, to);
  }
}

void LoadedObject::redirect(Elf64_Sym& symbol, const void* to) const {
  if (ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC) {
    // The loader would call `to`, to ask it for the function. The type lies in the symbol's first word.
    Elf64_Sym plain = symbol;
    plain.st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbol.st_info), STT_FUNC);
    void* firstWord = nullptr;
    std::memcpy(&firstWord, &plain, sizeof firstWord);
    store(reinterpret_cast<void**>(&symbol), firstWord);
  }
  // The loader adds the base again, so wrapping round is harmless.
  store(reinterpret_cast<void**>(&symbol.st_value),
        reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(to) - base_));
}

void LoadedObject::store(void** where, const void* value) const {
  char* page = pageAt(where);
  // A runtime's table need not lie in the runtime itself.
  const uint32_t flags = contains(where) ? segment(PT_LOAD, where)->p_flags : PF_W;
  // RELRO protects whole pages only.
  const bool sealed = (flags & PF_W) == 0 || segment(PT_GNU_RELRO, page + kPageBytes - 1) != nullptr;
  const int protection = PROT_READ | ((flags & PF_X) != 0 ? PROT_EXEC : 0);
  if (sealed && mprotect(page, kPageBytes, protection | PROT_WRITE) != 0) {
    return reportGap(HIPX_GAP_CALLS, "cannot patch %s, so its calls are not seen: %s", path_,
                     strerror(errno));
  }
  __atomic_store_n(where, const_cast<void*>(value), __ATOMIC_RELEASE);
  if (sealed) mprotect(page, kPageBytes, protection);
}

}  // namespace hipx::attach
