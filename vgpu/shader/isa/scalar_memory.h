// The operands of scalar memory instructions, which the scalar atomics share.
#pragma once

#include "shader/isa/table.h"

namespace vgpu {

// The data register becomes the destination, whichever way the data go.
void decodeScalarAccess(Instruction& instruction, Assembly& assembly);
u64 scalarAddress(const Wave& wave, const Instruction& instruction);

}  // namespace vgpu
