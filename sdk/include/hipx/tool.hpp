// HIPX_TOOL(init): runs `void init()` once, before the first intercepted call.
//
// That call may be the __hipRegisterFatBinary of a library whose constructors run before the tool's, so a
// static initialiser can be too late. hipx finds `init` through an ELF note instead. In a shared library the
// tool's static initialisers have run by then; in an executable they may not have.
#pragma once

#include "abi/hooks.h"
#include "detail/guarded.hpp"

#ifdef __HIP_DEVICE_COMPILE__
#define HIPX_TOOL(init) static_assert(sizeof(&init) != 0)
#else
#define HIPX_TOOL(init) HIPX_DETAIL_TOOL(init, __COUNTER__)
#endif

#define HIPX_DETAIL_TOOL(init, number) HIPX_DETAIL_NUMBERED_TOOL(init, number)
#define HIPX_DETAIL_NUMBERED_TOOL(init, number)                                                \
  static void hipxToolEntry##number() { ::hipx::detail::completes(::hipx::Origin(), init); }   \
  [[maybe_unused]] static const bool hipxToolAnnounced##number = [] {                          \
    __asm__(                                                                                   \
        ".pushsection .note.hipx, \"a\", @note\n"                                              \
        ".balign 4\n"                                                                          \
        ".long %c0, 4, %c1\n"                                                                  \
        ".asciz \"" HIPX_NOTE_NAME                                                             \
        "\"\n"                                                                                 \
        ".balign 4\n"                                                                          \
        ".long %P2 - .\n"                                                                      \
        ".popsection" ::"i"(sizeof HIPX_NOTE_NAME),                                            \
        "i"(HIPX_NOTE_TOOL), "X"(hipxToolEntry##number));                                      \
    hipx_run_tool(hipxToolEntry##number); /* for a tool that is loaded after the first call */ \
    return true;                                                                               \
  }()
