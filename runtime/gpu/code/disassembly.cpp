// The text of instructions, from the comgr library that the program's HIP uses.
#include <dlfcn.h>
#include <hipx/abi/instrument.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <string_view>

#include "common/guarded.h"

namespace hipx::gpu {
namespace {

struct Request {
  std::string_view code;
  std::string text;
};

uint64_t readCode(uint64_t from, char* to, uint64_t size, void* request) {
  const std::string_view code = static_cast<Request*>(request)->code;
  return from < code.size() ? code.copy(to, size, from) : 0;
}

void keepText(const char* text, void* request) {
  static_cast<Request*>(request)->text = text + std::strspn(text, " \t");
}

void ignoreAnnotation(uint64_t, void*) {}

// Found by name, so that one build serves comgr 2 and 3.
class Disassembler {
 public:
  explicit Disassembler(const std::string& architecture) {
    using Create =
        int(const char*, decltype(&readCode), decltype(&keepText), decltype(&ignoreAnnotation), uint64_t*);
    void* library = openComgr();
    if (library == nullptr) return;
    auto* create = reinterpret_cast<Create*>(dlsym(library, "amd_comgr_create_disassembly_info"));
    const std::string target = "amdgcn-amd-amdhsa--" + architecture;
    if (create != nullptr && create(target.c_str(), readCode, keepText, ignoreAnnotation, &info_) == 0)
      disassemble_ = reinterpret_cast<Disassemble*>(dlsym(library, "amd_comgr_disassemble_instruction"));
  }

  bool works() const { return disassemble_ != nullptr; }

  std::string textOf(std::string_view instruction) const {
    Request request{instruction, {}};
    uint64_t size = 0;
    const bool isRead = disassemble_(info_, 0, &request, &size) == 0 && size == instruction.size();
    return isRead ? request.text : "";
  }

 private:
  using Disassemble = int(uint64_t info, uint64_t address, void* request, uint64_t* size);

  // One that is loaded already comes first: two copies of LLVM do not get along.
  static void* openComgr() {
    for (const int flags : {RTLD_NOLOAD, 0}) {
      for (const char* name : {"libamd_comgr.so.3", "libamd_comgr.so.2"}) {
        if (void* library = dlopen(name, RTLD_LAZY | flags)) return library;
      }
    }
    return nullptr;
  }

  Disassemble* disassemble_ = nullptr;
  uint64_t info_ = 0;
};

struct State {
  std::map<std::string, Disassembler> byArchitecture;
  std::string text;
};
Guarded<State> state{InChild::Fresh};

}  // namespace
}  // namespace hipx::gpu

const char* hipx_disassemble(const char* architecture, const uint8_t* code, const uint8_t* sizes,
                             size_t count) {
  const auto all = hipx::gpu::state.lock();
  const auto& disassembler = all->byArchitecture.try_emplace(architecture, architecture).first->second;
  if (!disassembler.works()) return nullptr;
  std::string& text = all->text;
  text.clear();
  for (size_t index = 0; index < count; code += sizes[index++]) {
    std::string line = disassembler.textOf({reinterpret_cast<const char*>(code), sizes[index]});
    std::replace(line.begin(), line.end(), '\n', ' ');
    text.append(line).push_back('\n');
  }
  return text.c_str();
}
