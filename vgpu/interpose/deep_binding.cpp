// A library that is opened with RTLD_DEEPBIND looks in its own dependencies before any preloaded library,
// so the ROCm that it brings would call libc and libdrm directly.
//
// Therefore libc's own symbol `open` is pointed here. The first thing that ROCm does is to open /dev/kfd. If
// that arrives by this way, ROCm's imports are bound to the virtual GPU's functions before it goes on.
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdarg>
#include <cstring>
#include <vector>

#include "common/loaded_objects.h"
#include "interpose/interpose.h"

namespace vgpu {
namespace {

decltype(&open) openOfLibc = nullptr;

// The value of an entry in the dynamic section, or 0.
u64 dynamicValue(const LoadedObject& object, i64 tag) {
  u64 value = 0;
  object.forEachSegment(PT_DYNAMIC, [&](const Elf64_Phdr&, std::string_view bytes) {
    for (const auto* entry = reinterpret_cast<const Elf64_Dyn*>(bytes.data()); entry->d_tag != DT_NULL;
         entry++) {
      if (entry->d_tag == tag) value = entry->d_un.d_val;
    }
  });
  return value;
}

// The loader has made these entries absolute.
template <class T>
T* dynamicTable(const LoadedObject& object, i64 tag) {
  return reinterpret_cast<T*>(dynamicValue(object, tag));
}

const char* nameOf(const LoadedObject& object, u32 symbol) {
  return dynamicTable<char>(object, DT_STRTAB) + dynamicTable<Elf64_Sym>(object, DT_SYMTAB)[symbol].st_name;
}

int protectionOfPage(const LoadedObject& object, u64 page, u64 pageSize) {
  int protection = PROT_READ;
  object.forEachSegment(PT_LOAD, [&](const Elf64_Phdr& header, std::string_view) {
    const u64 start = object.dlpi_addr + header.p_vaddr;
    if (page + pageSize <= start || page >= start + header.p_memsz) return;
    protection |= (header.p_flags & PF_W ? PROT_WRITE : 0) | (header.p_flags & PF_X ? PROT_EXEC : 0);
  });
  // The loader has made read-only each page that ends in this segment.
  object.forEachSegment(PT_GNU_RELRO, [&](const Elf64_Phdr& header, std::string_view) {
    if (page + pageSize - 1 - (object.dlpi_addr + header.p_vaddr) < header.p_memsz) protection = PROT_READ;
  });
  return protection;
}

void overwrite(const LoadedObject& object, u64& word, u64 value) {
  const u64 pageSize = getpagesize();
  const u64 page = reinterpret_cast<u64>(&word) & -pageSize;
  const int protection = protectionOfPage(object, page, pageSize);
  if (mprotect(reinterpret_cast<void*>(page), pageSize, protection | PROT_WRITE) != 0) return;
  __atomic_store_n(&word, value, __ATOMIC_RELEASE);
  mprotect(reinterpret_cast<void*>(page), pageSize, protection);
}

// Null unless this library exports the name.
void* ownFunction(const char* name) {
  Dl_info self;
  Dl_info owner;
  dladdr(reinterpret_cast<void*>(ownFunction), &self);
  void* library = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  void* function = dlsym(library, name);
  dlerror();  // Some of ROCr's look-ups take any pending error for their own.
  return function && dladdr(function, &owner) && owner.dli_fbase == self.dli_fbase ? function : nullptr;
}

// ROCm looks one of libdrm's functions up by name.
void* findOwnFunctionFirst(void* library, const char* name) {
  void* own = ownFunction(name);
  return own ? own : dlsym(library, name);
}

void bindImports(const LoadedObject& object) {
  for (const auto& [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    const auto* import = dynamicTable<const Elf64_Rela>(object, table);
    for (u64 left = dynamicValue(object, size) / sizeof *import; left > 0; left--, import++) {
      const u32 type = ELF64_R_TYPE(import->r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      const char* name = nameOf(object, ELF64_R_SYM(import->r_info));
      void* function =
          strcmp(name, "dlsym") == 0 ? reinterpret_cast<void*>(findOwnFunctionFirst) : ownFunction(name);
      if (!function) continue;
      overwrite(object, *reinterpret_cast<u64*>(object.dlpi_addr + import->r_offset),
                reinterpret_cast<u64>(function));
    }
  }
}

int openThroughLibc(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  if (!isControlDevice(path)) return openOfLibc(path, flags, mode);
  // Collected first, since looking up a symbol takes a lock that must come before the one held here.
  std::vector<LoadedObject> runtimes;
  forEachLoadedObject([&](const LoadedObject& object) {
    if (object.nameStartsWith("libhsakmt") || object.nameStartsWith("libhsa-runtime64"))
      runtimes.push_back(object);
  });
  for (const LoadedObject& runtime : runtimes) bindImports(runtime);
  return openVirtual(path);
}

// Finds a symbol by GNU's hash table: a header, a Bloom filter, buckets, and a hash for each symbol.
Elf64_Sym* findSymbol(const LoadedObject& object, std::string_view name) {
  const u32* table = dynamicTable<u32>(object, DT_GNU_HASH);
  if (!table) return nullptr;
  u32 hash = 5381;
  for (const char letter : name) hash = hash * 33 + letter;
  const u32* buckets = table + 4 + size_t{2} * table[2];
  const u32* hashes = buckets + table[0] - table[1];
  for (u32 index = buckets[hash % table[0]]; index != 0; index++) {
    if (nameOf(object, index) == name) return dynamicTable<Elf64_Sym>(object, DT_SYMTAB) + index;
    if (hashes[index] & 1) break;
  }
  return nullptr;
}

[[gnu::constructor]] void redirectOpenInLibc() {
  forEachLoadedObject([](const LoadedObject& object) {
    if (!object.nameStartsWith("libc.so.6")) return;
    for (const char* name : {"open", "open64"}) {
      Elf64_Sym* symbol = findSymbol(object, name);
      if (!symbol) continue;
      if (!openOfLibc) openOfLibc = reinterpret_cast<decltype(&open)>(object.dlpi_addr + symbol->st_value);
      overwrite(object, symbol->st_value, reinterpret_cast<u64>(openThroughLibc) - object.dlpi_addr);
    }
  });
}

}  // namespace
}  // namespace vgpu
