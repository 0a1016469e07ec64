import type { CompileOptions } from '../../../support/index.js';

/** For a program that includes some of the runtime's source files, and lacks what their unused functions call. */
export const WITH_RUNTIME_SOURCES: CompileOptions = {
  flags: ['-Iruntime', '-Isdk/include', '-ffunction-sections', '-D_GLIBCXX_ASSERTIONS'],
  linkFlags: ['-Wl,--gc-sections'],
  optimize: 0,
};
