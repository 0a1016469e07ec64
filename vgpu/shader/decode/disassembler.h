// Machine code to text, by comgr, so that the interpreter needs no opcode tables.
#pragma once

#include <string>

#include "common/types.h"

namespace vgpu {

struct Disassembly {
  std::string text;
  u32 size = 0;  // 0 if the bytes are no instruction
};

// Call this on a thread of the program: it may wait for a kernel while it holds the dynamic loader's lock.
void loadDisassembler();

Disassembly disassemble(const u8* code, u32 available);

}  // namespace vgpu
