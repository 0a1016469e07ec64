// WMMA, against plain products of whole matrices. D is in v0 on, A in v8, B in v16 and C in v24.
import { field } from '../cases/bits.js';
import { register, replaceHalf } from '../cases/operation.js';
import { BFLOAT, type Format, FORMATS } from '../floats.js';
import type { Case, Layout, Machine } from '../machine.js';
import { type Random, saturate } from '../values.js';

export const WMMA_LAYOUT: Layout = { vectors: 32, window: false, rounds: 2 };

const [A, B, C] = [8, 16, 24];
const SIXTEEN = Array.from({ length: 16 }, (_, n) => n);
const FLOATS: Record<string, Format | undefined> = { f32: FORMATS.f32, f16: FORMATS.f16, bf16: BFLOAT };

interface Variant {
  /** For A, B and C. */
  low?: number[];
  high?: number[];
  highHalf?: boolean;
  clamp?: boolean;
  /** In place of C's registers: those of D, or a constant. */
  sum?: 'in place' | 2;
}

function wmma(lanes: number, result: string, factor: string, variant: Variant): Case {
  const { low = [0, 0, 0], high = [0, 0, 0], highHalf = false, clamp = false, sum } = variant;
  const [input, output] = [FLOATS[factor], FLOATS[result]];
  const width = input ? 16 : Number(factor.slice(2));
  const groups = lanes / 16;
  const name = `v_wmma_${result}_16x16x16_${factor}`;
  const first = sum === 'in place' ? 0 : C;
  const sums = (index: number): string => register('v', index, (32 * 16) / groups);
  const operands = [
    sums(0),
    ...[A, B].map((index) => register('v', index, 16 * width)),
    sum === 2 ? (output ? '2.0' : '2') : sums(first),
  ];
  const modifiers = [
    highHalf && 'op_sel:[0,0,1]',
    `neg_lo:[${low.join()}]`,
    input && `neg_hi:[${high.join()}]`,
    clamp && 'clamp',
  ];

  /** Element k of a row of A, or of a column of B. */
  function factorAt(machine: Machine, source: 0 | 1, line: number, k: number): number {
    const word = machine.v([A, B][source]! + Math.floor((k * width) / 32), line);
    const bits = field(word, (k * width) % 32, width, !input && low[source] === 1);
    return input ? input.value(bits) * ((k % 2 ? high : low)[source] ? -1 : 1) : Number(bits);
  }

  function startOfSum(word: bigint): number {
    if (!output) return sum === 2 ? 2 : Number(BigInt.asIntN(32, word));
    const value = sum === 2 ? 2 : output.value(field(word, highHalf ? 16 : 0, output.bits, false));
    return (high[2] ? Math.abs(value) : value) * (low[2] ? -1 : 1);
  }

  return {
    covers: [name],
    code: `${name} ${operands.join(', ')} ${modifiers.filter(Boolean).join(' ')}`,
    // Quarters, whose sums of products are exact in single precision. Every group of lanes gets the same A and B.
    prepare(machine: Machine, random: Random): void {
      const next = (format: Format): bigint => format.round((random.below(120) - 59.5) / 2);
      const word = (format: Format): bigint =>
        format.bits === 32 ? next(format) : next(format) | (next(format) << 16n);
      for (let lane = 0; lane < lanes; lane++) {
        for (let index = A; index < C; index++) {
          if (lane >= 16) machine.setV(index, lane, machine.v(index, lane % 16));
          else if (input) machine.setV(index, lane, word(input));
        }
        for (let n = 0; n < 8; n++)
          machine.setV(first + n, lane, output ? word(output) : random.value('i32'));
      }
    },
    model(machine: Machine): void {
      const before = machine.copy();
      for (const row of SIXTEEN) {
        for (const column of SIXTEEN) {
          const [index, lane] = [Math.floor(row / groups), 16 * (row % groups) + column];
          const total = SIXTEEN.reduce(
            (partial, k) => partial + factorAt(before, 0, row, k) * factorAt(before, 1, column, k),
            startOfSum(before.v(first + index, lane)),
          );
          const value = output?.round(total) ?? (clamp ? saturate('i32', BigInt(total)) : BigInt(total));
          machine.setV(
            index,
            lane,
            output?.bits === 16 ? replaceHalf(before.v(index, lane), Number(highHalf), value) : value,
          );
        }
      }
    },
  };
}

export function wmmaCases(lanes: number): Case[] {
  const common: Variant[] = [{}, { sum: 'in place' }, { sum: 2 }];
  const floats: Variant[] = [...common, { low: [1, 0, 1], high: [0, 1, 0] }, { high: [1, 0, 1] }];
  const integers: Variant[] = [
    ...common,
    { low: [1, 0, 0] },
    { low: [0, 1, 0] },
    { low: [1, 1, 0], clamp: true },
  ];
  return [
    ...['f16', 'bf16'].flatMap((factor) => [
      ...floats.map((variant) => wmma(lanes, 'f32', factor, variant)),
      ...[...floats, { highHalf: true }].map((variant) => wmma(lanes, factor, factor, variant)),
    ]),
    ...['iu8', 'iu4'].flatMap((factor) => integers.map((variant) => wmma(lanes, 'i32', factor, variant))),
  ];
}
