// The operands of scalar memory instructions, which the scalar atomics share.
#pragma once

#include "shader/isa/table.h"

namespace vgpu {

void decodeScalarStore(Instruction& instruction, Assembly& assembly);
u64 scalarAddress(const Wave& wave, const Instruction& instruction);

}  // namespace vgpu
