#include "attach/dispatch_tables.h"

#include <atomic>
#include <cstring>

#include "attach/attach.h"

namespace hipx::attach {
namespace {

using release::Table;
using Code = const unsigned char*;

// For each table, an export whose stub does little but call through it.
constexpr const char* kSampleFunctions[] = {"hipPeekAtLastError", "__hipRegisterFatBinary",
                                            "hsa_system_get_info", "hsa_amd_memory_pool_free"};
static_assert(sizeof kSampleFunctions / sizeof *kSampleFunctions == static_cast<size_t>(Table::None));

constexpr size_t kStubBytes = 48;

// How each of HSA's tables starts. Each of HIP's starts with its size alone.
struct HsaTableVersion {
  uint32_t major;
  uint32_t size;
};

// Where a runtime keeps a table's address, or the table itself. Any thread may look, and all find the same.
struct FoundTable {
  std::atomic<uintptr_t> runtimeBase{0};
  std::atomic<char*> place{nullptr};
};
FoundTable foundTables[static_cast<size_t>(Table::None)];

template <size_t Length>
bool startsWith(Code code, const char (&bytes)[Length]) {
  return memcmp(code, bytes, Length - 1) == 0;
}

int32_t readInt32(Code at) {
  int32_t value = 0;
  memcpy(&value, at, sizeof value);
  return value;
}

// Where the 32-bit distance that ends an instruction leads.
Code targetOf(Code distance) { return distance + 4 + readInt32(distance); }

// Whether the stub goes on to load, call or jump through `offset(%rax)`.
bool usesSlot(Code code, uint32_t offset) {
  for (Code at = code; at < code + kStubBytes; at++) {
    const bool isShort =
        startsWith(at, "\x48\x8b\x40") || startsWith(at + 1, "\xff\x60") || startsWith(at + 1, "\xff\x50");
    const bool isLong =
        startsWith(at, "\x48\x8b\x80") || startsWith(at + 1, "\xff\xa0") || startsWith(at + 1, "\xff\x90");
    if ((isShort && at[3] == offset) || (isLong && readInt32(at + 3) == static_cast<int32_t>(offset)))
      return true;
  }
  return false;
}

// Makes room on the stack and saves registers: what a compiler puts before the first call.
Code skipPrologue(Code code) {
  for (Code end = code + kStubBytes; code < end;) {
    if (startsWith(code, "\xf3\x0f\x1e\xfa") || startsWith(code, "\x48\x83\xec")) {
      code += 4;
    } else if ((code[0] & 0xf8) == 0x50) {
      code += 1;
    } else if (code[0] == 0x41 && (code[1] & 0xf8) == 0x50) {
      code += 2;
    } else if ((code[0] & 0xfa) == 0x48 && code[1] == 0x89 && code[2] >= 0xc0) {
      code += 3;
    } else if ((code[0] & 0xfa) == 0x48 && code[1] == 0x89 && (code[2] & 0x87) == 0x04 && code[3] == 0x24) {
      code += code[2] >= 0x40 ? 5 : 4;
    } else {
      break;
    }
  }
  return code;
}

// The runtime's own code for an export, whose symbol may lead to a trampoline by now.
Code stubOf(const LoadedObject& runtime, const char* symbol, uint32_t& slotOffset) {
  for (size_t index = 0; index < release::kFunctionCount; index++) {
    if (strcmp(kExports[index].symbol, symbol) != 0) continue;
    slotOffset = kExports[index].tableSlot.offset;
    void* exported = runtime.find(symbol);
    return static_cast<Code>(exported == hipx_trampolines[index] ? realFunction(index) : exported);
  }
  return nullptr;
}

// HIP's stubs call a function that returns the table; HSA's load its address from a variable, which this
// gives.
char* decodeStub(const LoadedObject& runtime, Table table) {
  uint32_t slotOffset = 0;
  Code code = stubOf(runtime, kSampleFunctions[static_cast<size_t>(table)], slotOffset);
  if (!runtime.contains(code)) return nullptr;
  code = skipPrologue(code);
  char* place = nullptr;
  if (table >= Table::HsaCore) {
    if (startsWith(code, "\x48\x8b\x05") && usesSlot(code + 6, slotOffset)) {
      place = reinterpret_cast<char*>(const_cast<unsigned char*>(targetOf(code + 3)));
    }
  } else if (code[0] == 0xe8 && runtime.contains(targetOf(code + 1)) && usesSlot(code + 4, slotOffset)) {
    place = reinterpret_cast<char* (*)()>(const_cast<unsigned char*>(targetOf(code + 1)))();
  }
  return runtime.contains(place) ? place : nullptr;
}

char* findTable(const LoadedObject& runtime, Table table) {
  FoundTable& found = foundTables[static_cast<size_t>(table)];
  if (found.runtimeBase != runtime.base() || found.place == nullptr) {
    found.place = decodeStub(runtime, table);
    found.runtimeBase = runtime.base();
  }
  char* place = found.place;
  return place != nullptr && table >= Table::HsaCore ? *reinterpret_cast<char**>(place) : place;
}

// How much of the table is laid out as this build expects.
size_t usableBytes(const char* start, Table table) {
  if (table < Table::HsaCore) return *reinterpret_cast<const size_t*>(start);
  const release::TableLayout& expected = release::kTableLayouts[static_cast<size_t>(table)];
  const auto& version = *reinterpret_cast<const HsaTableVersion*>(start);
  // Within major version 1, slots were inserted in the middle. Later versions only append.
  const bool isKnown =
      version.major == expected.majorVersion && (version.major > 1 || version.size == expected.size);
  return isKnown ? version.size : 0;
}

}  // namespace

void** findTableSlot(const LoadedObject& runtime, release::Slot slot) {
  if (slot.table == Table::None || !runtime) return nullptr;
  char* start = findTable(runtime, slot.table);
  if (start == nullptr || slot.offset + sizeof(void*) > usableBytes(start, slot.table)) return nullptr;
  return reinterpret_cast<void**>(start + slot.offset);
}

}  // namespace hipx::attach
