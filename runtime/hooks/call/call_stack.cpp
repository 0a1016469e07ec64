// hipx_call_stack: the frames above a hooked call, named from their modules' symbol tables.
#include "hooks/call/call_stack.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <map>
#include <string>

#include "common/demangle.h"
#include "common/immortal.h"
#include "common/read_file.h"
#include "common/text.h"
#include "hooks/function.h"
#include "hooks/registry_lock.h"

namespace hipx::hooks {
namespace {

constexpr size_t kMaxFrames = 256;

// dladdr knows only exported functions, and so none of a usual executable's.
class SymbolTable {
 public:
  explicit SymbolTable(const std::string& path) {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return;
    struct stat status{};
    fstat(descriptor, &status);
    void* mapped = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (mapped == MAP_FAILED) return;
    file_ = {static_cast<const char*>(mapped), static_cast<size_t>(status.st_size)};
    readFunctions();
  }

  ~SymbolTable() {
    if (!file_.empty()) munmap(const_cast<char*>(file_.data()), file_.size());
  }
  SymbolTable(const SymbolTable&) = delete;
  SymbolTable& operator=(const SymbolTable&) = delete;

  std::string functionAt(uint64_t offset) const {
    auto after = functions_.upper_bound(offset);
    if (after == functions_.begin()) return {};
    const auto& [start, function] = *--after;
    if (offset - start >= function.size) return {};
    return demangle(std::string(function.name.substr(0, function.name.find('\0'))));
  }

 private:
  struct Symbol {
    uint64_t size;
    std::string_view name;  // and all that follows it
  };

  std::string_view from(uint64_t offset) const {
    return file_.substr(std::min<uint64_t>(offset, file_.size()));
  }

  template <class T>
  T at(uint64_t offset) const {
    T value{};
    from(offset).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  void readFunctions() {
    const auto header = at<Elf64_Ehdr>(0);
    const auto section = [&](size_t index) {
      return at<Elf64_Shdr>(header.e_shoff + index * sizeof(Elf64_Shdr));
    };
    for (size_t index = 0; index < header.e_shnum; index++) {
      const Elf64_Shdr table = section(index);
      if ((table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) || table.sh_size > file_.size())
        continue;
      const uint64_t names = section(table.sh_link).sh_offset;
      for (uint64_t offset = 0; offset < table.sh_size; offset += sizeof(Elf64_Sym)) {
        const auto symbol = at<Elf64_Sym>(table.sh_offset + offset);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) continue;
        functions_.emplace(symbol.st_value, Symbol{symbol.st_size, from(names + symbol.st_name)});
      }
    }
  }

  std::string_view file_;
  std::map<uint64_t, Symbol> functions_;
};

struct Module {
  explicit Module(const std::string& path) : symbols(path) {}

  SymbolTable symbols;
  std::map<uint64_t, std::string> functionByOffset;
};

// By path. Guarded by the RegistryLock.
struct Modules : std::map<std::string, Module> {};

// The file that is mapped there, as /proc/self/exe is the loader if that was started by name.
std::string fileMappedAt(uintptr_t address) {
  for (const std::string& line : split(readFile("/proc/self/maps"), '\n')) {
    const size_t name = line.find('/');
    if (name == std::string::npos) continue;
    char* rest = nullptr;
    const uintptr_t start = strtoull(line.c_str(), &rest, 16);
    if (start <= address && address < strtoull(rest + 1, nullptr, 16)) return line.substr(name);
  }
  return {};
}

// By a loaded object's base, and its path as the loader has it. Guarded by the RegistryLock.
struct Paths : std::map<std::pair<uintptr_t, std::string>, Modules::iterator> {};

// A large symbol table takes long to read, and launches need the lock meanwhile.
Modules::iterator moduleAt(const attach::LoadedObject& object, uintptr_t address) {
  const Paths::key_type key(object.base(), object.path());
  {
    const RegistryLock lock;
    if (const auto known = immortal<Paths>().find(key); known != immortal<Paths>().end())
      return known->second;
  }
  const std::string path = fileMappedAt(address);
  Modules fresh;
  fresh.try_emplace(path, path);
  const RegistryLock lock;
  immortal<Modules>().merge(fresh);
  return immortal<Paths>()[key] = immortal<Modules>().find(path);
}

bool isWrapper(uintptr_t function) {
  static const auto* const wrappers = [] {
    auto* sorted = new std::vector<uintptr_t>();
    for (const Function& each : kFunctions) sorted->push_back(reinterpret_cast<uintptr_t>(each.wrapper()));
    std::sort(sorted->begin(), sorted->end());
    return sorted;
  }();
  return std::binary_search(wrappers->begin(), wrappers->end(), function);
}

std::vector<attach::LoadedObject> wrappersOfAddedLibraries() {
  std::vector<attach::LoadedObject> objects;
  for (const attach::AddedLibrary& library : attach::addedLibraries()) {
    if (library.code() != nullptr) objects.push_back(attach::LoadedObject::containing(library.code()));
  }
  return objects;
}

struct Walk {
  const std::vector<attach::LoadedObject> addedWrappers = wrappersOfAddedLibraries();
  // Between a library's function and its caller lie frames of hipx's, which are left out.
  const attach::LoadedObject own = addedWrappers.empty() ? attach::LoadedObject() : attach::ownObject();
  bool isPastWrapper = false;
  std::vector<uintptr_t> addresses;
};

_Unwind_Reason_Code step(_Unwind_Context* context, void* data) {
  auto& walk = *static_cast<Walk*>(data);
  const uintptr_t returnAddress = _Unwind_GetIP(context);
  const auto holdsIt = [&](const attach::LoadedObject& object) {
    return object.contains(reinterpret_cast<const void*>(returnAddress));
  };
  const bool isAddedWrapper = std::any_of(walk.addedWrappers.begin(), walk.addedWrappers.end(), holdsIt);
  if (walk.isPastWrapper && returnAddress != 0 && !isAddedWrapper && !holdsIt(walk.own))
    walk.addresses.push_back(returnAddress - 1);
  walk.isPastWrapper = walk.isPastWrapper || isAddedWrapper || isWrapper(_Unwind_GetRegionStart(context));
  return walk.addresses.size() < kMaxFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

}  // namespace

hipx_frame describeFrame(uintptr_t address) {
  const auto object = attach::LoadedObject::containing(reinterpret_cast<void*>(address));
  if (!object) return {address, address, "", "", {}};
  auto& [path, module] = *moduleAt(object, address);
  const RegistryLock lock;
  const uint64_t offset = address - object.base();
  const auto [function, isNew] = module.functionByOffset.try_emplace(offset);
  if (isNew) function->second = module.symbols.functionAt(offset);
  return {address, offset, path.c_str(), function->second.c_str(), {}};
}

std::vector<uintptr_t> walkStack() {
  Walk walk;
  _Unwind_Backtrace(step, &walk);
  return std::move(walk.addresses);
}

}  // namespace hipx::hooks

uint32_t hipx_call_stack(hipx_frame* frames, uint32_t capacity) {
  const std::vector<uintptr_t> addresses = hipx::hooks::walkStack();
  const size_t count = std::min<size_t>(addresses.size(), capacity);
  std::transform(addresses.data(), addresses.data() + count, frames, hipx::hooks::describeFrame);
  return count;
}
