// What sets the instruction sets of gfx90a, gfx942 and gfx1100 apart. A test holds each table against LLVM.
import { HipxError } from '../../../base/error.js';

/** A kernel cannot be rewritten. The message is the reason, as in "it jumps out of its code object". */
export class Refusal extends HipxError {}

/** Operands, by their codes in an instruction. `VGPR + n` is a vector register; `AGPR + n` is hipx's own code. */
export const VCC = 106;
export const EXEC = 126;
export const ZERO = 128;
export const ONE = 129;
export const MINUS_ONE = 193;
export const LITERAL = 255;
export const VGPR = 256;
export const AGPR = 512;

/** `s_nop 0`. The other instructions of its format, SOPP, add their opcode and operand to it. */
export const NOP = 0xbf800000;

/** Whether each number is among those in a list such as "0-8 10". */
export type Opcodes = Readonly<Uint8Array>;

export function opcodes(list: string): Opcodes {
  const set = new Uint8Array(1024);
  for (const range of list.split(/\s+/).filter(Boolean)) {
    const [first = 0, last = first] = range.split('-').map(Number);
    set.fill(1, first, last + 1);
  }
  return set;
}

export type Format = 'sop1' | 'sop2' | 'sopk' | 'sopc' | 'sopp' | 'vop1' | 'vop2' | 'vopc' | 'vop3' | 'vop3p';

export interface Isa {
  readonly name: string;
  readonly isRdna: boolean;
  /** Scratch needs no setting up, and an access to it needs no register for the address. */
  readonly hasArchitectedScratch: boolean;
  readonly sgprLimit: number;
  readonly m0: number;
  /** The opcodes that can be copied. Those that fork a wave or return from a trap handler are left out. */
  readonly known: Readonly<Record<Format, Opcodes>>;
  /** Vector opcodes that are always followed by a literal. */
  readonly withLiteral: Opcodes;
  /** Of VOP1. */
  readonly withoutSource: Opcodes;
  /** First sources that stand for a further word: DPP, SDWA or a literal. */
  readonly extended: Opcodes;
  readonly conditionalBranches: Opcodes;
  readonly endings: Opcodes;
  /** Of SOP1: those that write EXEC without naming it, and those that index the scalar registers. */
  readonly execWriters: Opcodes;
  readonly scalarIndexers: Opcodes;
  /** Of VOP3: comparisons that write EXEC; those whose result is scalar; those with a second, scalar result. */
  readonly execComparisons: Opcodes;
  readonly scalarResults: Opcodes;
  readonly carryResults: Opcodes;
  /** Of VOP3P. */
  readonly matrices: Opcodes;
  readonly op: Readonly<Record<keyof typeof CDNA_OPCODES, number>>;
}

const CDNA_OPCODES = {
  getpc: 28, setpc: 29, swappc: 30, not64: 5, abs: 48, // SOP1
  cselect: 10, // SOP2
  call: 21, setregLiteral: 20, // SOPK
  branch: 2, scc0: 4, scc1: 5, execz: 8, execnz: 9, trap: 18, end: 1, // SOPP
  and: 19, // VOP2
  equal: 0xca, notEqual: 0xcd, readlane: 649, writelane: 650, countBits: 651, // VOP3
  load: 20, store: 28, atomicAdd64: 98, // FLAT
}; // prettier-ignore

const RDNA_OPCODES = {
  getpc: 71, setpc: 72, swappc: 73, not64: 31, abs: 21,
  cselect: 48,
  call: 20, setregLiteral: 19,
  branch: 32, scc0: 33, scc1: 34, execz: 37, execnz: 38, trap: 16, end: 48,
  and: 27,
  equal: 0x4a, notEqual: 0x4d, readlane: 864, writelane: 865, countBits: 798,
  load: 20, store: 26, atomicAdd64: 67,
}; // prettier-ignore

type VectorLists = Record<'vop1' | 'vop2' | 'vop3' | 'matrices', string>;

function cdna(name: string, hasArchitectedScratch: boolean, lists: VectorLists): Isa {
  const comparisons = '16-21 32-127 160-255';
  return {
    name,
    isRdna: false,
    hasArchitectedScratch,
    sgprLimit: 102,
    m0: 124,
    known: {
      sop1: opcodes('0-30 32-45 48 50-55'),
      sop2: opcodes('0-40 42 44-52'),
      sopk: opcodes('0-15 17-18 20-21'),
      sopc: opcodes('0-15 17-19'),
      sopp: opcodes('0-30'),
      vop1: opcodes(lists.vop1),
      vop2: opcodes(lists.vop2),
      vopc: opcodes(comparisons),
      vop3: opcodes(`${comparisons} ${lists.vop3}`),
      vop3p: opcodes(`0-18 32-35 38-43 48-51 88-89 ${lists.matrices}`),
    },
    withLiteral: opcodes('23-24 36-37'),
    withoutSource: opcodes('0 53'),
    extended: opcodes('249-250 255'),
    conditionalBranches: opcodes('4-9 23-26'),
    endings: opcodes('1 27 30'),
    execWriters: opcodes('32-39 51-54'),
    scalarIndexers: opcodes('42-45'),
    execComparisons: opcodes('17 19 21 48-63 80-95 112-127 176-191 208-223 240-255'),
    scalarResults: opcodes('0-255 322 649'),
    carryResults: opcodes('281-286 480-481 488-489'),
    matrices: opcodes(lists.matrices),
    op: CDNA_OPCODES,
  };
}

function rdna3(name: string): Isa {
  const comparisons = '0-47 49-54 57-62 64-95 125-175 177-182 185-190 192-223 253-255';
  return {
    name,
    isRdna: true,
    hasArchitectedScratch: true,
    sgprLimit: 106,
    m0: 125,
    known: {
      sop1: opcodes('0-5 8-55 64-68 71-73 76-77'),
      sop2: opcodes('0-6 8-46 48-53'),
      sopk: opcodes('0-20 24-27'),
      sopc: opcodes('0-17'),
      sopp: opcodes('0-5 7-11 16-18 31-42 48-49 52-61'),
      vop1: opcodes('0-8 10-28 32-37 39 42-43 46-47 49 51-64 66-68 72 80-107'),
      vop2: opcodes('1-12 15-20 24-30 32-34 37-39 43-45 47 50-60'),
      vopc: opcodes(comparisons),
      vop3: opcodes(`${comparisons} 257 259-268 271-276 280-286 288-290 293-295 299 303 306-310 313-315 384-385
        387-392 394-412 416-421 423 426-427 430-431 433 435-448 450-452 456 464-484 489-491 521-552 567-571 573
        576-577 580-593 595-615 764-775 777-782 785-787 796-815 824-826 828-830 864-868`),
      vop3p: opcodes('0-19 22-26 32-34 64-69'),
    },
    withLiteral: opcodes('44-45 55-56'),
    withoutSource: opcodes('0 27'),
    extended: opcodes('233-234 250 255'),
    conditionalBranches: opcodes('33-42'),
    endings: opcodes('31 48-49'),
    execWriters: opcodes('32-55'),
    scalarIndexers: opcodes('64-68'),
    execComparisons: opcodes('128-255'),
    scalarResults: opcodes('0-127 386 864'),
    carryResults: opcodes('288-290 764-770'),
    matrices: opcodes('64-69'),
    op: RDNA_OPCODES,
  };
}

const ISAS: readonly Isa[] = [
  cdna('gfx90a', false, {
    vop1: '0-8 10-53 55 57-79 81-82',
    vop2: '0-61',
    vop3: '256-278 281-291 294-315 317 320-321 323-328 330-373 375 377-399 448-519 640-653 655-666 668-673',
    matrices: '64-66 68-69 72-74 76-77 80-82 84-85 99-105 107-111',
  }),
  cdna('gfx942', true, {
    vop1: '0-8 10-53 55-79 81-82 84-87',
    vop2: '0-21 23-61',
    vop3: '256-277 281-291 294-315 317 320-321 323-328 330-373 375-399 404-407 450-520 640-653 655-666 668-677',
    matrices: '62-66 68-69 72-74 76-77 80-82 86-87 93-98 100 102 104 106 108 110-127',
  }),
  rdna3('gfx1100'),
];

/** `target` may have features, as in "gfx90a:xnack-". */
export function isaOf(target: string): Isa {
  const [name] = target.split(':');
  const isa = ISAS.find((each) => each.name === name);
  if (isa) return isa;
  const names = ISAS.map((each) => each.name).join(', ');
  throw new Refusal(`hipx cannot instrument code for ${name}, only for ${names}`);
}
