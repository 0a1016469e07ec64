// What a memory instruction reaches, and from which operands its address is made.
import { AGPR, type Isa, opcodes, VGPR, ZERO } from './targets.js';

export type AccessKind = 'load' | 'store' | 'atomic';
export type AccessSpace = 'global' | 'flat' | 'buffer' | 'scalar' | 'lds' | 'scratch';

/** The ways to make an address. sdk/probe/entries.hpp has a function for each, which takes the operands in order. */
export const SHAPES = [
  'none',
  'global', // a 64-bit address
  'based', // a 64-bit base, and a 32-bit offset
  'flat',
  'scalar', // as 'based'
  'lds',
  'ldsByLane', // from M0 on, a word for each lane
  'scratch', // a vector offset and a scalar one
  'waveScratch', // the same, but the scalar offset counts the bytes of all lanes
  'buffer', // a descriptor, a vector offset and a scalar one
  'indexedBuffer', // the same, and an index
] as const;
export type Shape = (typeof SHAPES)[number];

/** One address for each lane. Some instructions have two. */
export interface AccessPiece {
  readonly shape: Shape;
  readonly kind: AccessKind;
  readonly bytes: number;
  readonly operands: readonly number[];
  readonly offset: number;
  /** For a vector store: the first register of what it writes. */
  readonly data?: { readonly register: number; readonly isUpperHalf: boolean } | undefined;
}

export interface DecodedAccess {
  readonly space: AccessSpace;
  readonly pieces: readonly [AccessPiece, ...AccessPiece[]];
}

/** An instruction that is known, but reaches no memory that can be told: "control" only steers caches or waves. */
export type NoAccess = 'none' | 'control' | 'image';

type Form = { readonly kind: AccessKind; readonly bytes: number } | NoAccess;
type Forms = readonly (Form | undefined)[];

/** From lists of opcodes, under keys such as "load 4". */
function forms(...tables: Record<string, string>[]): Forms {
  const all: Form[] = [];
  for (const [key, list] of tables.flatMap((table) => Object.entries(table))) {
    const [kind, bytes] = key.split(' ');
    const form = bytes ? { kind: kind as AccessKind, bytes: Number(bytes) } : (kind as NoAccess);
    opcodes(list).forEach((isListed, opcode) => isListed && (all[opcode] = form));
  }
  return all;
}

const WIDE_LOADS = { 'load 4': '20', 'load 8': '21', 'load 12': '22', 'load 16': '23' };
const CDNA_VECTOR = {
  ...WIDE_LOADS, 'load 1': '16-17 32-35', 'load 2': '18-19 36-37',
  'store 1': '24-25', 'store 2': '26-27', 'store 4': '28', 'store 8': '29', 'store 12': '30', 'store 16': '31',
  'atomic 4': '64-78 82', 'atomic 8': '79-81 96-108',
}; // prettier-ignore
const RDNA_VECTOR = {
  ...WIDE_LOADS, 'load 1': '16-17 30-31 33-34', 'load 2': '18-19 32 35',
  'store 1': '24 36', 'store 2': '25 37', 'store 4': '26', 'store 8': '27', 'store 12': '28', 'store 16': '29',
  'atomic 4': '51-64 80-82 86', 'atomic 8': '65-77',
}; // prettier-ignore
const SCALAR_LOADS = {
  'load 4': '0 8',
  'load 8': '1 9',
  'load 16': '2 10',
  'load 32': '3 11',
  'load 64': '4 12',
};
const LDS = {
  'load 1': '57-58', 'load 2': '59-60', 'load 4': '54-56', 'load 8': '118-120', 'load 12': '254', 'load 16': '255',
  'store 1': '30', 'store 2': '31', 'store 4': '13-15', 'store 8': '77-79', 'store 12': '222', 'store 16': '223',
  'atomic 4': '0-12 16-19 21 32-52', 'atomic 8': '64-76 80-83 96-115 126', none: '20',
}; // prettier-ignore
const SCALAR_BUFFER = opcodes('8-12 24-26 64-108');
const TWO_ADDRESSES = opcodes('14 46 55 78 110 119');
const TWO_FAR_ADDRESSES = opcodes('15 47 56 79 111 120');

const CDNA = {
  flat: forms(CDNA_VECTOR, { 'load 1': '38-39', 'load 2': '40-41', 'load 4': '42' }),
  buffer: forms(CDNA_VECTOR, { image: '0-15 38-39', control: '40-41 62-63' }),
  scalar: forms(SCALAR_LOADS, {
    'store 4': '16 24', 'store 8': '17 25', 'store 16': '18 26', none: '32-37',
    'atomic 4': '64-76 128-140', 'atomic 8': '96-108 160-172',
  }), // prettier-ignore
  lds: forms(LDS, {
    'load 1': '86-89', 'load 2': '90-91', 'load 4': '182', 'store 1': '84', 'store 2': '85', 'store 4': '29',
    'atomic 4': '23-24 53 183-184 189-190', 'atomic 8': '92 124', none: '61-63', control: '152-157',
  }), // prettier-ignore
  ldsByLane: opcodes('29 182'),
  ldsAtM0: opcodes('189-190'),
  upperHalves: { vector: opcodes('25 27'), lds: opcodes('84-85') },
};

const RDNA = {
  flat: forms(RDNA_VECTOR),
  buffer: forms(RDNA_VECTOR, { image: '0-15 38-39', control: '43-44' }),
  scalar: forms(SCALAR_LOADS, { control: '32', none: '33' }),
  lds: forms(LDS, {
    'load 1': '162-165', 'load 2': '166-167', 'load 4': '177', 'store 1': '160', 'store 2': '161', 'store 4': '176',
    'atomic 4': '61-62 121', none: '53 178-179', control: '24-29',
  }), // prettier-ignore
  ldsByLane: opcodes('176-177'),
  ldsAtM0: opcodes('61-62'),
  upperHalves: { vector: opcodes('36-37'), lds: opcodes('160-161') },
};

/** Undefined if the instruction is not known. */
export type Reach = DecodedAccess | NoAccess | undefined;

const tablesOf = (isa: Isa): typeof CDNA => (isa.isRdna ? RDNA : CDNA);
const signed = (word: number, bits: number): number => (word << (32 - bits)) >> (32 - bits);

/** `field` starts with the register's number. On CDNA, one bit of the instruction makes that an AGPR. */
function dataOf(
  isa: Isa,
  kind: AccessKind,
  field: number,
  agprBit: number,
  isUpperHalf: unknown,
): AccessPiece['data'] {
  if (kind !== 'store') return undefined;
  return {
    register: (!isa.isRdna && agprBit ? AGPR : VGPR) + (field & 255),
    isUpperHalf: Boolean(isUpperHalf),
  };
}

const vectorDataOf = (isa: Isa, kind: AccessKind, opcode: number, second: number): AccessPiece['data'] =>
  dataOf(isa, kind, second >>> 8, second & 0x800000, tablesOf(isa).upperHalves.vector[opcode]);

/** A load straight into LDS also writes there. */
function withLdsWrite(isa: Isa, piece: AccessPiece, toLds: boolean): DecodedAccess['pieces'] {
  if (!toLds || piece.kind !== 'load') return [piece];
  return [piece, { shape: 'ldsByLane', kind: 'store', bytes: 4, operands: [isa.m0], offset: piece.offset }];
}

export function flatAccess(isa: Isa, first: number, second: number): Reach {
  const opcode = (first >>> 18) & 127;
  const form = tablesOf(isa).flat[opcode];
  const space = (['flat', 'scratch', 'global'] as const)[(first >>> (isa.isRdna ? 16 : 14)) & 3];
  if (typeof form !== 'object' || !space) return undefined;
  const vector = VGPR + (second & 255);
  const base = (second >>> 16) & 127;
  const hasBase = space !== 'flat' && base !== 127 && !(isa.isRdna && base === 124);
  const offset = signed(first, 13);
  if (space === 'flat' ? offset < 0 : space === 'global' && hasBase && base % 2 === 1) return undefined;
  const bit13 = !isa.isRdna && (first & 0x2000) !== 0;
  const toLds = !isa.isRdna && (isa.hasArchitectedScratch ? opcode >= 38 && opcode <= 42 : bit13);
  let piece: AccessPiece;
  if (space === 'scratch') {
    const hasVector = isa.isRdna ? (second & 0x800000) !== 0 : isa.hasArchitectedScratch ? bit13 : !hasBase;
    piece = { ...form, shape: space, operands: [hasVector ? vector : ZERO, hasBase ? base : ZERO], offset };
  } else if (hasBase) {
    piece = { ...form, shape: 'based', operands: [base, base + 1, vector], offset };
  } else {
    piece = { ...form, shape: space, operands: [vector, vector + 1], offset };
  }
  const data = vectorDataOf(isa, form.kind, opcode, second);
  return { space, pieces: withLdsWrite(isa, { ...piece, data }, toLds) };
}

export function bufferAccess(isa: Isa, first: number, second: number): Reach {
  const opcode = (first >>> 18) & (isa.isRdna ? 255 : 127);
  const form = tablesOf(isa).buffer[opcode];
  if (typeof form !== 'object') return form;
  const modes = isa.isRdna ? second >>> 22 : first >>> 12;
  const [hasOffset, hasIndex] = [modes & 1, (modes >> 1) & 1];
  const vector = VGPR + (second & 255);
  const descriptor = 4 * ((second >>> 16) & 31);
  const operands = [descriptor, descriptor + 1, descriptor + 2, descriptor + 3];
  operands.push(hasOffset ? vector + hasIndex : ZERO, second >>> 24);
  if (hasIndex) operands.push(vector);
  const piece: AccessPiece = {
    ...form,
    shape: hasIndex ? 'indexedBuffer' : 'buffer',
    operands,
    offset: first & 0xfff,
    data: vectorDataOf(isa, form.kind, opcode, second),
  };
  return { space: 'buffer', pieces: withLdsWrite(isa, piece, !isa.isRdna && (first & 0x10000) !== 0) };
}

/** On gfx90a, scratch is a buffer. This gives such an access its true space, if it uses one of `descriptors`. */
export function asScratch(access: DecodedAccess, descriptors: readonly number[]): DecodedAccess {
  const [piece, ...others] = access.pieces;
  if (piece.shape !== 'buffer' || !descriptors.includes(piece.operands[0] ?? -1)) return access;
  return {
    space: 'scratch',
    pieces: [{ ...piece, shape: 'waveScratch', operands: piece.operands.slice(4) }, ...others],
  };
}

export function scalarAccess(isa: Isa, first: number, second: number): Reach {
  const opcode = (first >>> 18) & 255;
  const form = tablesOf(isa).scalar[opcode];
  if (typeof form !== 'object') return form;
  const base = 2 * (first & 63);
  if (SCALAR_BUFFER[opcode] && base % 4 !== 0) return undefined;
  const hasImmediate = isa.isRdna || (first & 0x20000) !== 0;
  const hasRegister = isa.isRdna || (first & 0x4000) !== 0;
  const register = hasRegister ? second >>> 25 : hasImmediate ? ZERO : second & 127;
  const offset = hasImmediate ? signed(second, 21) : 0;
  return {
    space: 'scalar',
    pieces: [{ ...form, shape: 'scalar', operands: [base, base + 1, register], offset }],
  };
}

export function ldsAccess(isa: Isa, first: number, second: number): Reach {
  const tables = tablesOf(isa);
  const fields = first >>> (isa.isRdna ? 17 : 16);
  const opcode = (fields >> 1) & 255;
  const form = tables.lds[opcode];
  if (typeof form !== 'object') return form;
  // This bit chooses the global data share, which compute kernels use only for barriers.
  if (fields & 1) return undefined;
  const usesM0 = tables.ldsByLane[opcode] || tables.ldsAtM0[opcode];
  const at = (offset: number, dataShift = 8): AccessPiece => ({
    ...form,
    shape: tables.ldsByLane[opcode] ? 'ldsByLane' : 'lds',
    operands: [usesM0 ? isa.m0 : VGPR + (second & 255)],
    offset,
    data: dataOf(isa, form.kind, second >>> dataShift, first & 0x2000000, tables.upperHalves.lds[opcode]),
  });
  const step = form.bytes * (TWO_ADDRESSES[opcode] ? 1 : TWO_FAR_ADDRESSES[opcode] ? 64 : 0);
  if (step === 0) return { space: 'lds', pieces: [at(first & 0xffff)] };
  return { space: 'lds', pieces: [at(step * (first & 255)), at(step * ((first >>> 8) & 255), 16)] };
}
