// The figures of a profile, and what each kind of instruction adds to them.
import type { Instruction } from '../../core.js';

/** Each is a sum, so those of a line or a kernel are the sums over its instructions. */
export const FIGURES = {
  executions: 'Wave instructions',
  lanes: 'Active lanes',
  flops: 'Floating-point operations',
  globalBytes: 'Bytes of global memory',
  ldsBytes: 'Bytes of LDS',
  scratchBytes: 'Bytes of scratch',
  segments: '64-byte segments of global memory',
  leastSegments: 'Segments that would have been enough',
  bankConflicts: 'LDS bank conflicts',
} as const;
export type Figure = keyof typeof FIGURES;
export type Figures = Record<Figure, number>;
export const FIGURE_NAMES = Object.keys(FIGURES) as Figure[];

export function sumOf(parts: Iterable<Partial<Figures>>): Figures {
  const sum = Object.fromEntries(FIGURE_NAMES.map((name) => [name, 0])) as Figures;
  for (const part of parts) for (const name of FIGURE_NAMES) sum[name] += part[name] ?? 0;
  return sum;
}

export type InstructionKind = Instruction['unit'] | 'matrix';

export function kindOf({ opcode, unit }: Pick<Instruction, 'opcode' | 'unit'>): InstructionKind {
  return /^v_(s?mfma|wmma)/.test(opcode) ? 'matrix' : unit;
}

const ONE_OPERATION =
  /^v_(pk_)?(add|sub|subrev|mul|exp|log|rcp|rsq|sqrt|sin|cos)_(legacy_|dx9_zero_|iflag_)?f(16|32|64)$/;
const TWO_OPERATIONS =
  /^v_(pk_)?(fma|fmac|fmaak|fmamk|mad|mac|madak|madmk|div_fmas)_(legacy_|dx9_zero_|mix_|mixlo_|mixhi_)?f(16|32|64)$/;
const DOT_PRODUCT = /^v_dot2(c|acc)?_b?f(16|32)_b?f16$/;
const FLOAT_ATOMIC = /^(ds|\w+_atomic)_(pk_)?add_(rtn_)?b?f(16|32|64)$/;
const MATRIX = /^v_(?:mfma|smfmac|wmma)_b?f\d+_(\d+)x(\d+)x(\d+)(?:_(\d+)b)?/;
/** Some instructions multiply several matrices at once. Only gfx942's names say so. */
const CDNA2_BLOCKS: Partial<Record<string, number>> = {
  '32x32x1f32': 2, '16x16x1f32': 4, '4x4x1f32': 16, '32x32x4f16': 2, '16x16x4f16': 4, '4x4x4f16': 16,
  '32x32x2bf16': 2, '16x16x2bf16': 4, '4x4x2bf16': 16, '32x32x4bf16_1k': 2, '16x16x4bf16_1k': 4, '4x4x4bf16_1k': 16,
  '4x4x4f64': 4,
}; // prettier-ignore

function flopsOfLane(opcode: string): number {
  if (DOT_PRODUCT.test(opcode)) return 4;
  const each = TWO_OPERATIONS.test(opcode)
    ? 2
    : ONE_OPERATION.test(opcode) || FLOAT_ATOMIC.test(opcode)
      ? 1
      : 0;
  return opcode.includes('_pk_') ? 2 * each : each;
}

/** A matrix instruction works for the whole wave, whichever lanes are active. */
export function flopsOf(
  { opcode, text }: Pick<Instruction, 'opcode' | 'text'>,
  waves: number,
  lanes: number,
): number {
  const [, rows, columns, depth, named] = MATRIX.exec(opcode) ?? [];
  if (rows) {
    const blocks = named ?? CDNA2_BLOCKS[opcode.replace(/^v_mfma_f\d+_/, '')] ?? 1;
    return waves * 2 * Number(rows) * Number(columns) * Number(depth) * Number(blocks);
  }
  const halves = text.match(/(?<=v_dual_)\w+/g)?.map((name) => `v_${name}`) ?? [opcode];
  return lanes * halves.reduce((sum, half) => sum + flopsOfLane(half), 0);
}
