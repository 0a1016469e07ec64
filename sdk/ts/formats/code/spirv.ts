// SPIR-V modules, which are chipStar's code objects.
import type { Contents } from './contents.js';
import type { Region } from './region.js';

export const SPIRV_MAGIC = '\x03\x02\x23\x07';
export const SPIRV_TARGET = 'spirv64';

const WORD_BYTES = 4;
const HEADER_BYTES = 5 * WORD_BYTES;
const ENTRY_POINT = 15;
const NAME_OFFSET = 3 * WORD_BYTES;
/** chipStar's compiler adds kernels of its own, which set up the program's variables. */
const OWN_PREFIX = '__chip_';

/** A driver compiles the module later, so its kernels have names but no figures yet. */
export function spirvContentsOf(module: Region): Contents {
  module.part(0, HEADER_BYTES, 'the SPIR-V header');
  const bytes = module.read(0, module.size, 'a SPIR-V module');
  const names: string[] = [];
  for (let at = HEADER_BYTES; at < bytes.length;) {
    const size = at + WORD_BYTES <= bytes.length ? bytes.readUInt16LE(at + 2) * WORD_BYTES : WORD_BYTES;
    if (size === 0) throw module.damage(at, 'a SPIR-V instruction has a length of 0');
    module.part(at, size, 'a SPIR-V instruction');
    if (bytes.readUInt16LE(at) === ENTRY_POINT) {
      const name = bytes.subarray(at + NAME_OFFSET, at + size);
      if (!name.includes(0)) throw module.damage(at, "an entry point's name has no end");
      names.push(name.toString('utf8', 0, name.indexOf(0)));
    }
    at += size;
  }
  const kernels = names.filter((name) => !name.startsWith(OWN_PREFIX));
  return { target: SPIRV_TARGET, kernels: kernels.map((mangledName) => ({ mangledName })), symbols: names };
}
