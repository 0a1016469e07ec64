// Makes a case of an arithmetic instruction from its reference function.
import { FORMATS, type FloatKind, type Real, type Rounding } from '../floats.js';
import { ALL_LANES, type Case, EXEC, type Machine, VCC } from '../machine.js';
import { isRdna } from '../target.js';
import { formatOf, interpret, type Kind, type Random, widthOf } from '../values.js';

/** A value, a flag, or both. Values are cut to the width of the result. */
export type Result = bigint | boolean | [bigint, boolean];
/** `flag` is SCC, or the lane's bit of VCC, before the instruction. Sources that it lacks are 0. */
export type Reference = (
  a: bigint,
  b: bigint,
  c: bigint,
  context: { flag: bigint; lane: bigint; old: bigint },
) => Result;

export interface Options {
  /** In place of the usual list of operands. */
  operands?: string;
  modifiers?: string;
  /** Code around the instruction. */
  before?: string;
  /** A 16-bit result goes to this half, and the other stays. */
  half?: 0 | 1;
  /** The allowed error of a float result, in units of the last place. */
  ulps?: number;
  rounds?: number;
}

export interface Signature {
  result: Kind | undefined;
  writesFlag: boolean;
  sources: Kind[];
  readsFlag: boolean;
}

/** As in "u32 flag = u32 u32 flag". */
export function parseSignature(text: string): Signature {
  const [results = [], sources = []] = text.split('=').map((side) => side.trim().split(' '));
  const kinds = (words: string[]): Kind[] => words.filter((word) => word && word !== 'flag') as Kind[];
  return {
    result: kinds(results)[0],
    writesFlag: results.includes('flag'),
    sources: kinds(sources),
    readsFlag: sources.includes('flag'),
  };
}

export function register(file: 'v' | 's', index: number, width: number): string {
  return width > 32 ? `${file}[${index}:${index + Math.ceil(width / 32) - 1}]` : `${file}${index}`;
}

export function split(result: Result): [bigint, boolean] {
  return typeof result === 'object' ? result : typeof result === 'boolean' ? [0n, result] : [result, false];
}

/** Later operands sometimes repeat the first, so that comparisons meet equal values. */
export function operandValues(kinds: readonly Kind[], random: Random): bigint[] {
  const values = kinds.map((kind) => random.value(kind));
  return values.map((value, n) =>
    kinds[n] === kinds[0] && random.below(8) === 0 ? (values[0] ?? 0n) : value,
  );
}

export function replaceHalf(word: bigint, half: number, value: bigint): bigint {
  const shift = BigInt(16 * half);
  return (word & ~(0xffffn << shift)) | (BigInt.asUintN(16, value) << shift);
}

/** `actual` if it is as good a float as `expected`: any quiet NaN for a NaN, or within the allowed error. */
export function tolerate(kind: Kind, expected: bigint, actual: bigint, ulps = 0): bigint {
  const format = formatOf(kind);
  if (!format) return expected;
  if (format.isNan(expected)) return format.isNan(actual) && !format.isSignalling(actual) ? actual : expected;
  return !format.isNan(actual) && Math.abs(Number(actual - expected)) <= ulps ? actual : expected;
}

/** The sources are in v2, v4 and v6, the result in v0, and flags in VCC. */
export function vector(
  name: string,
  signatureText: string,
  reference: Reference,
  options: Options = {},
): Case {
  const { result, writesFlag, sources, readsFlag } = parseSignature(signatureText);
  const operands = [
    ...(result ? [register('v', 0, widthOf(result))] : []),
    ...(writesFlag ? ['vcc'] : []),
    ...sources.map((kind, n) => register('v', 2 + 2 * n, widthOf(kind))),
    ...(readsFlag ? ['vcc'] : []),
  ];
  const { before = '', modifiers = '' } = options;
  const half = options.half ?? (isRdna && result?.endsWith('16') ? 0 : undefined);

  function modelLane(machine: Machine, actual: Machine, lane: number): boolean {
    const [a = 0n, b = 0n, c = 0n] = sources.map((kind, n) =>
      interpret(kind, machine.v(2 + 2 * n, lane, 64)),
    );
    const old = machine.v(0, lane, 64);
    const context = { flag: BigInt(machine.bit(VCC, lane)), lane: BigInt(lane), old };
    const [value, flag] = split(reference(a, b, c, context));
    if (!result) return flag;
    const width = widthOf(result);
    const got = BigInt.asUintN(width, actual.v(0, lane, 64) >> BigInt(16 * (half ?? 0)));
    const accepted = tolerate(result, value, got, options.ulps);
    if (half === undefined) machine.setV(0, lane, accepted, width);
    else machine.setV(0, lane, replaceHalf(old, half, accepted));
    return flag;
  }

  return {
    covers: [name.replace(/_(e64|sdwa|dpp)$/, '')],
    code: `${before}\n${name} ${options.operands ?? operands.join(', ')} ${modifiers}`,
    rounds: options.rounds,
    prepare(machine: Machine, random: Random): void {
      for (const lane of ALL_LANES) {
        operandValues(sources, random).forEach((value, n) => {
          const width = widthOf(sources[n] ?? 'u32');
          const bits = width === 16 ? replaceHalf(machine.v(2 + 2 * n, lane), 0, value) : value;
          machine.setV(2 + 2 * n, lane, bits, Math.max(width, 32));
        });
      }
    },
    model(machine: Machine, actual: Machine): void {
      const flagged = machine.active.filter((lane) => modelLane(machine, actual, lane));
      const mask = flagged.reduce((bits, lane) => bits | (1n << BigInt(lane)), 0n);
      const writesExec = name.startsWith('v_cmpx');
      if (writesFlag && !(isRdna && writesExec)) machine.setS(VCC, mask, machine.lanes);
      if (writesExec) machine.setS(EXEC, mask, machine.lanes);
    },
  };
}

export type RealFunction = (a: number, b: number, c: number) => Real;

/** A reference on bits, from one on numbers whose result is rounded once. */
export function real(kind: FloatKind, compute: RealFunction, rounding?: Rounding): Binary {
  const format = FORMATS[kind];
  return (a, b, c) => format.round(compute(format.value(a), format.value(b), format.value(c)), rounding);
}

export type Binary = (a: bigint, b: bigint, c: bigint) => bigint;

export function repeat(kind: Kind, count: number): string {
  return `${kind} = ${Array<string>(count).fill(kind).join(' ')}`;
}

/** Cases for an instruction that does `reference` on each half of its operands, plain and with selections. */
export function packed(name: string, kind: Kind, count: number, reference: Binary, modifiers = ''): Case[] {
  const width = widthOf(kind);
  const whole = width === 16 ? 'u32' : 'u64';
  const sign = formatOf(kind)?.sign ?? 0n;
  const plain = { op_sel: [0, 0, 0], op_sel_hi: [1, 1, 1], neg_lo: [0, 0, 0], neg_hi: [0, 0, 0] };
  const negations = sign ? { neg_lo: [0, 1, 1], neg_hi: [1, 1, 0] } : {};
  return [plain, { ...plain, op_sel: [1, 0, 1], op_sel_hi: [0, 0, 1], ...negations }].map((choice): Case => {
    const lists = Object.entries(choice).filter(([key]) => sign || key.startsWith('op_sel'));
    const text = lists.map(([key, list]) => `${key}:[${list.slice(0, count).join(',')}]`).join(' ');
    const part = (bits: bigint, high = 0): bigint => interpret(kind, bits >> BigInt(width * high));
    return {
      ...vector(name, repeat(whole, count), () => 0n, { modifiers: `${text} ${modifiers}` }),
      prepare(machine: Machine, random: Random): void {
        for (const lane of ALL_LANES) {
          for (const index of [2, 4, 6]) {
            machine.setV(index, lane, random.value(kind) | (random.value(kind) << BigInt(width)), 2 * width);
          }
        }
      },
      model(machine: Machine, actual: Machine): void {
        for (const lane of machine.active) {
          const [low = 0n, high = 0n] = [0, 1].map((half) => {
            const [select, negate] = half
              ? [choice.op_sel_hi, choice.neg_hi]
              : [choice.op_sel, choice.neg_lo];
            const source = (n: number): bigint =>
              part(machine.v(2 + 2 * n, lane, 64), select[n]) ^ (negate[n] ? sign : 0n);
            const value = reference(source(0), source(1), source(2));
            return BigInt.asUintN(width, tolerate(kind, value, part(actual.v(0, lane, 64), half)));
          });
          machine.setV(0, lane, low | (high << BigInt(width)), 2 * width);
        }
      },
    };
  });
}
