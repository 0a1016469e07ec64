// The files of loaded code objects, for instrumentation. The loader's own copy lacks the debug information,
// and the program may free its bytes as soon as they are loaded.
#pragma once

#include "gpu/code/readers.h"
#include "gpu/code/tool_code.h"

namespace hipx::gpu {

void keepCode(const LoadedCode& loaded, const CodeBytes& bytes);

// Only after hipx_keep_code_objects, as it may take a copy.
void keepCode(const LoadedCode& loaded, const CodeSource& source);

void forgetCodeOf(hsa_executable_t executable);

}  // namespace hipx::gpu
