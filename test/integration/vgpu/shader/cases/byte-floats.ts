// MI300's 8-bit floats, from the list of all their values. They have no infinity, and NaN takes the place of -0.
import { FORMATS } from '../floats.js';
import { ALL_LANES, type Case, type Machine } from '../machine.js';
import type { Random } from '../values.js';
import { field } from './bits.js';
import { vector } from './operation.js';

const { f32 } = FORMATS;
const NAN = 0x80;

function allValues(fractionBits: number, bias: number): number[] {
  const magnitudes = Array.from({ length: 128 }, (_, bits) => {
    const [exponent, fraction] = [bits >> fractionBits, (bits / 2 ** fractionBits) % 1];
    return exponent === 0 ? fraction * 2 ** (1 - bias) : (1 + fraction) * 2 ** (exponent - bias);
  });
  return [...magnitudes, NaN, ...magnitudes.slice(1).map((magnitude) => -magnitude)];
}

/** By their bits. The largest are 240 and 57344. */
export const BYTE_FLOATS = { fp8: allValues(3, 8), bf8: allValues(2, 16) };

/** The magnitudes, and in the place of NaN the one that would come next. */
function withOneTooLarge(values: readonly number[]): number[] {
  const [second = 0, largest = 0] = values.slice(126, 128);
  return [...values.slice(0, 128), 2 * largest - second];
}

/** The nearest, and of two the even one. From halfway past the largest on, it is NaN. */
function nearest(values: readonly number[], value: number): number {
  const magnitudes = withOneTooLarge(values);
  const above = magnitudes.findIndex((magnitude) => magnitude >= Math.abs(value));
  if (above <= 0) return above < 0 ? NAN : 0;
  const middle = ((magnitudes[above - 1] ?? 0) + (magnitudes[above] ?? 0)) / 2;
  const bits =
    Math.abs(value) > middle || (Math.abs(value) === middle && above % 2 === 0) ? above : above - 1;
  return value < 0 && bits > 0 ? bits | 0x80 : bits;
}

function narrowing(type: string, values: readonly number[], half: 0 | 1): Case {
  const convert = (bits: bigint): number => nearest(values, f32.value(bits));
  const options = { half, modifiers: `op_sel:[0,0,${half}]` };
  const plain = vector(
    `v_cvt_pk_${type}_f32`,
    'u16 = f32 f32',
    (a, b) => BigInt(convert(a) + 256 * convert(b)),
    options,
  );
  return {
    ...plain,
    prepare(machine: Machine, random: Random, round: number): void {
      plain.prepare?.(machine, random, round);
      // Halfway between two neighbours, and just beside that.
      for (const lane of ALL_LANES) {
        const bits = (64 * (round >> 1) + lane) % 255;
        const middle = f32.round(((values[bits] ?? 0) + (values[bits + 1] ?? 0)) / 2);
        machine.setV(2, lane, middle + BigInt(random.below(3) - 1));
      }
    },
  };
}

/** The larger neighbour, with a chance that is the value's share of the way there. */
function atRandom(type: string, values: readonly number[], byte: number): Case {
  const magnitudes = withOneTooLarge(values);
  const convert = (value: number, chance: number): number => {
    const below = magnitudes.findLastIndex((magnitude) => magnitude <= Math.abs(value));
    if (below < 0 || below === NAN) return NAN;
    const [low = 0, high = 0] = magnitudes.slice(below);
    const bits = below + Number((Math.abs(value) - low) / (high - low) + chance >= 1);
    return value < 0 && bits > 0 ? bits | 0x80 : bits;
  };
  const at = BigInt(8 * byte);
  return vector(
    `v_cvt_sr_${type}_f32`,
    'u32 = f32 u32',
    (a, b, _c, { old }) =>
      (old & ~(0xffn << at)) | (BigInt(convert(f32.value(a), Number(b) / 2 ** 32)) << at),
    { modifiers: `op_sel:[0,0,${byte % 2},${byte >> 1}]` },
  );
}

function widening(type: string, values: readonly number[]): Case[] {
  const widen = (word: bigint, byte: number): bigint =>
    f32.round(values[Number(field(word, 8 * byte, 8, false))] ?? 0);
  const pair = (word: bigint, byte: number): bigint => widen(word, byte) | (widen(word, byte + 1) << 32n);
  return [
    vector(`v_cvt_f32_${type}`, 'f32 = u32', (a) => widen(a, 0)),
    vector(`v_cvt_f32_${type}_sdwa`, 'f32 = u32', (a) => widen(a, 3), { modifiers: 'src0_sel:BYTE_3' }),
    vector(`v_cvt_pk_f32_${type}`, 'u64 = u32', (a) => pair(a, 0)),
    vector(`v_cvt_pk_f32_${type}_sdwa`, 'u64 = u32', (a) => pair(a, 2), { modifiers: 'src0_sel:WORD_1' }),
  ];
}

export const byteFloatCases: Case[] = Object.entries(BYTE_FLOATS).flatMap(([type, values]) => [
  ...widening(type, values),
  narrowing(type, values, 0),
  narrowing(type, values, 1),
  ...[0, 1, 2, 3].map((byte) => atRandom(type, values, byte)),
]);
