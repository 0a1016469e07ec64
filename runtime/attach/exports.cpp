#include "attach/exports.h"

#include "attach/added_libraries.h"

namespace hipx::attach {

void* hipx_slots[kMaxFunctions];

static_assert(kMaxFunctions == 16384, "the number of trampolines");
__asm__(
    ".pushsection .text\n"
    ".balign 8\n"
    ".globl hipx_trampolines\n"
    ".hidden hipx_trampolines\n"
    "hipx_trampolines: .cfi_startproc\n"
    ".set .Lslot, 0\n"
    ".rept 16384\n"
    "jmp *hipx_slots + 8 * .Lslot(%rip)\n"
    ".balign 8\n"
    ".set .Lslot, .Lslot + 1\n"
    ".endr\n"
    ".cfi_endproc\n"
    ".popsection");

const char* symbolOf(size_t index) {
  const AddedLibrary* added = addedLibraryOf(index);
  return added != nullptr ? added->code()->functions[index - added->first].symbol : kExports[index].symbol;
}

}  // namespace hipx::attach
