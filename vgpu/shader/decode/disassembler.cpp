#include "shader/decode/disassembler.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "shader/instruction.h"
#include "targets/target.h"

namespace vgpu {
namespace {

struct Request {
  const u8* code;
  u64 available;
  std::string text;
};

u64 readCode(u64 from, char* to, u64 size, void* data) {
  const auto& request = *static_cast<Request*>(data);
  if (from >= request.available) return 0;
  size = std::min(size, request.available - from);
  memcpy(to, request.code + from, size);
  return size;
}

void keepText(const char* text, void* data) {
  static_cast<Request*>(data)->text = text + strspn(text, " \t");
}

void ignoreAnnotation(u64, void*) {}

// Found by name at run time, so that one build serves comgr 2 and 3.
struct Comgr {
  int (*createInfo)(const char*, decltype(&readCode), decltype(&keepText), decltype(&ignoreAnnotation), u64*);
  int (*disassemble)(u64 info, u64 address, void* data, u64* size);
};

Comgr openComgr() {
  // One that is loaded already comes first: two copies of LLVM do not get along.
  for (int flags : {RTLD_NOLOAD, 0}) {
    for (const char* name : {"libamd_comgr.so.3", "libamd_comgr.so.2"}) {
      void* library = dlopen(name, RTLD_LAZY | flags);
      if (library == nullptr) continue;
      return {
          reinterpret_cast<decltype(Comgr::createInfo)>(dlsym(library, "amd_comgr_create_disassembly_info")),
          reinterpret_cast<decltype(Comgr::disassemble)>(
              dlsym(library, "amd_comgr_disassemble_instruction"))};
    }
  }
  return {};
}

const Comgr& comgr() {
  static const Comgr functions = openComgr();
  return functions;
}

u64 createInfo() {
  if (!comgr().createInfo || !comgr().disassemble)
    refuseInstruction("cannot load libamd_comgr to decode code");
  u64 info = 0;
  const std::string name = target().name;
  if (comgr().createInfo(("amdgcn-amd-amdhsa--" + name).c_str(), readCode, keepText, ignoreAnnotation,
                         &info) != 0) {
    refuseInstruction("libamd_comgr has no disassembler for " + name);
  }
  return info;
}

Disassembly askComgr(const u8* code, u32 available) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  static const u64 info = createInfo();
  Request request{code, available, {}};
  u64 size = 0;
  if (comgr().disassemble(info, 0, &request, &size) != 0) return {};
  return {std::move(request.text), static_cast<u32>(size)};
}

// LLVM 21 cannot read gfx9's long form of v_cmpx unless it writes to exec alone, and rocBLAS's kernels have
// others. The v_cmp with the same operands differs in one bit of the opcode.
Disassembly disassembleCmpx(const u8* code, u32 available) {
  constexpr u32 kLongCompare = 0xd0, kFirstClassTest = 0x10;
  u32 words[2];
  if (available < sizeof words) return {};
  memcpy(words, code, sizeof words);
  const u32 opcode = words[0] >> 16 & 0xff;
  const u32 execBit = (opcode & 0xf0) == kFirstClassTest ? 0x01 : 0x10;
  if (words[0] >> 24 != kLongCompare || !(opcode & execBit)) return {};
  words[0] &= ~(execBit << 16);
  Disassembly twin = askComgr(reinterpret_cast<const u8*>(words), sizeof words);
  if (twin.size > 0) twin.text.insert(strlen("v_cmp"), "x");
  return twin;
}

}  // namespace

void loadDisassembler() { comgr(); }

Disassembly disassemble(const u8* code, u32 available) {
  Disassembly disassembly = askComgr(code, available);
  return disassembly.size > 0 ? disassembly : disassembleCmpx(code, available);
}

}  // namespace vgpu
