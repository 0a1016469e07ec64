// Which GPU a code object's ELF header names. Assembly may have no metadata to say so.
import { headerOf } from './elf.js';
import type { Region } from './region.js';

const ABI_OF_VERSION_4 = 2;
const FIRST_MACHINE = 0x20;

/** By EF_AMDGPU_MACH. A dash stands for a number that is not in use. */
const PROCESSORS = `600 601 700 701 702 703 704 - 801 802 803 810 900 902 904 906 908 909 90c 1010 1011 1012
  1030 1031 1032 1033 602 705 805 1035 1034 90a 940 1100 1013 1150 1103 1036 1101 1102
  1200 1250 1151 941 942 - 1201 950 1310 9-generic 10-1-generic 10-3-generic 11-generic
  1152 - 1154 1153 12-generic 1251 12-5-generic 1172 1170 1171 9-4-generic - -
  11-7-generic 13-generic`.split(/\s+/);

export function targetInHeader(code: Region): string | undefined {
  const header = headerOf(code);
  const flags = header.readUInt32LE(48);
  const processor = PROCESSORS[(flags & 0xff) - FIRST_MACHINE] ?? '-';
  if (processor === '-') return undefined;
  // Two bits each: unsupported, either, off or on.
  const feature = (name: string, shift: number): string =>
    ['', '', `:${name}-`, `:${name}+`][(flags >> shift) & 3] ?? '';
  const hasFeatures = header.readUInt8(8) >= ABI_OF_VERSION_4;
  return `gfx${processor}${hasFeatures ? feature('sramecc', 10) + feature('xnack', 8) : ''}`;
}

/** Whether they name one processor, and no feature that is on in one is off in the other. */
export function targetsAgree(a: string, b: string): boolean {
  const [[processor, ...features], [otherProcessor, ...others]] = [a.split(':'), b.split(':')];
  const opposite = (feature: string): string => feature.slice(0, -1) + (feature.endsWith('+') ? '-' : '+');
  return processor === otherProcessor && !features.some((feature) => others.includes(opposite(feature)));
}
