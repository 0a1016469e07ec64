// Programs that were started without hipx. runtime/startup/unhooked_programs.cpp notices them.
import { basename, normalize } from 'node:path';

import { warn } from '../base/messages.js';
import { host } from '../bridge/host.js';
import { dynamicNamesOfFile } from '../formats/code/elf.js';
import { reportGap } from '../hooks/gaps.js';
import { findProgram } from '../setup/programs.js';

/** What tools such as `ls` and `uname` link. */
const PLAIN_LIBRARY =
  /^(ld-linux-x86-64|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|acl|attr|selinux|pcre[-\w]*|tinfo|z))\.so/;
const LOADS_OR_STARTS_CODE = /^(dlm?open|f?exec[lv]\w*|posix_spawnp?|system|popen)$/;

/** False only for a program that links no runtime, and can neither load a library nor start a program. */
function mayUseGpu(program: string): boolean {
  // Python's ctypes runs it with an empty environment, to find a library.
  if (basename(program) === 'ldconfig') return false;
  const names = dynamicNamesOfFile(findProgram(program) ?? '') ?? [];
  const isSuspect = (name: string): boolean =>
    LOADS_OR_STARTS_CODE.test(name) || (/\.so(\.\d+)*$/.test(name) && !PLAIN_LIBRARY.test(name));
  return names.length === 0 || names.some(isSuspect);
}

/** Says why each was not seen, and makes it a gap. Gives whether there was any. */
export function reportUnhookedPrograms(): boolean {
  let hasAny = false;
  for (const { reason, count } of host().addon.readUnhookedPrograms()) {
    const [, why, program] = /^([^]*)\t(.*)$/.exec(reason) ?? [];
    if (program && !mayUseGpu(program)) continue;
    const text = program ? `${normalize(program)} ran without hipx, as ${why}` : reason;
    reportGap('process', text, count);
    warn(text);
    hasAny = true;
  }
  return hasAny;
}
