// MFMA, against plain products of matrices. The inputs are such that no sum is rounded, since AMD states no order.
import { BFLOAT, type Format, FORMATS } from '../floats.js';
import { ALL_LANES, type Case, LANES, type Layout, type Machine } from '../machine.js';
import { isMi300, onlyOn } from '../target.js';
import type { Random } from '../values.js';
import { BYTE_FLOATS } from './byte-floats.js';
import { register } from './operation.js';

/** The first register of each operand. */
const [A, B, INDEXES, D, C] = [0, 4, 8, 10, 42];
export const MATRIX_LAYOUT: Layout = { vectors: C + 32, window: false, rounds: 2 };

interface ElementType {
  width: number;
  value(bits: bigint): number;
  bits(value: number): bigint;
}

function floats(format: Format, asRead = (bits: bigint): bigint => bits): ElementType {
  return {
    width: format.bits,
    value: (bits) => format.value(asRead(bits)),
    bits: (value) => format.round(value),
  };
}

/** MI200 takes their denormals for 0. */
function shortFloats(format: Format): ElementType {
  return floats(format, (bits) => (isMi300 ? bits : format.flush(bits)));
}

function integers(width: number): ElementType {
  return { width, value: (bits) => Number(BigInt.asIntN(width, bits)), bits: BigInt };
}

function listed(values: readonly number[]): ElementType {
  return {
    width: 8,
    value: (bits) => values[Number(bits)] ?? NaN,
    bits: (value) => BigInt(values.indexOf(value)),
  };
}

const TYPES = {
  f64: floats(FORMATS.f64),
  f32: floats(FORMATS.f32),
  xf32: floats(FORMATS.f32, (bits) => (bits >> 13n) << 13n),
  f16: shortFloats(FORMATS.f16),
  bf16: shortFloats(BFLOAT),
  i32: integers(32),
  i8: integers(8),
  fp8: listed(BYTE_FLOATS.fp8),
  bf8: listed(BYTE_FLOATS.bf8),
};

interface Instruction {
  name: string;
  /** A is `size` x `depth`, and B is `depth` x `size`, in each block. */
  size: number;
  depth: number;
  blocks: number;
  sparse: boolean;
  a: ElementType;
  b: ElementType;
  d: ElementType;
}

interface Modifiers {
  cbsz?: number;
  abid?: number;
  blgp?: number;
  /** Of A, B and C. */
  neg?: number[];
}

function parse(name: string, blocks: number): Instruction {
  const [, d, size, depth, a, b = a] =
    /_(\w\d\d)_(\d+)x\d+x(\d+)(?:_\d+b)?_?([a-z]+\d+)(?:_([bf][fp]8))?/.exec(name) ?? [];
  const type = (key = ''): ElementType => TYPES[key as keyof typeof TYPES];
  const sparse = name.startsWith('v_smfmac');
  return {
    name,
    size: Number(size),
    depth: Number(depth),
    blocks,
    sparse,
    a: type(a),
    b: type(b),
    d: type(d),
  };
}

function upTo(count: number): number[] {
  return Array.from({ length: count }, (_, n) => n);
}

/** Element n of a lane, in the registers from `first` on. */
function read(machine: Machine, first: number, type: ElementType, lane: number, n: number): number {
  const at = n * type.width;
  return type.value(BigInt.asUintN(type.width, machine.v(first + (at >> 5), lane, 64) >> BigInt(at % 32)));
}

function write(
  machine: Machine,
  first: number,
  { width }: ElementType,
  lane: number,
  n: number,
  bits: bigint,
): void {
  const [index, shift] = [first + ((n * width) >> 5), BigInt((n * width) % 32)];
  const others = machine.v(index, lane) & ~(((1n << BigInt(width)) - 1n) << shift);
  machine.setV(index, lane, others | (BigInt.asUintN(width, bits) << shift), Math.max(width, 32));
}

const inputsPerLane = ({ size, depth, blocks }: Instruction): number => (size * depth * blocks) / LANES;
const resultsPerLane = ({ size, blocks }: Instruction): number => (size * size * blocks) / LANES;

/** Rows of A, or columns of B, numbered through all blocks. Each lane has a run of one of them. */
function lines({ size, blocks }: Instruction, runOfLane: (lane: number) => number[]): number[][] {
  return upTo(size * blocks).map((line) =>
    ALL_LANES.filter((lane) => lane % (size * blocks) === line).flatMap(runOfLane),
  );
}

/** The block and row of a lane's result n, as AMD's matrix instruction calculator gives them. */
function placeOfResult({ size, blocks, d }: Instruction, lane: number, n: number): [number, number] {
  if (d.width === 64) return blocks === 1 ? [0, 4 * n + (lane >> 4)] : [(lane >> 2) % 4, lane >> 4];
  if (size === 4) return [lane >> 2, n];
  if (size === 16) return [n >> 2, 4 * (lane >> 4) + (n % 4)];
  return [n >> 4, ((8 * (n >> 2)) % 32) + 4 * (lane >> 5) + (n % 4)];
}

/** For each value of blgp, the quarter of B's lanes that each quarter reads. */
const QUARTERS = ['0123', '0101', '2323', '1230', '0000', '1111', '2222', '3333'];

/** Of every four elements two are stored, and four bits say where they belong. */
function expand(stored: number[], indexes: bigint): number[] {
  return upTo(stored.length / 2).flatMap((pair) => {
    const places = [0, 1].map((n) => Number(indexes >> BigInt(4 * pair + 2 * n)) & 3);
    return upTo(4).map((place) =>
      places.includes(place) ? (stored[2 * pair + places.indexOf(place)] ?? 0) : 0,
    );
  });
}

function multiply(machine: Machine, instruction: Instruction, modifiers: Modifiers, c: number | 'one'): void {
  const { size, sparse, a, b, d } = instruction;
  const { cbsz = 0, abid = 0, blgp = 0, neg = [] } = modifiers;
  const count = inputsPerLane(instruction);
  const run = (first: number, type: ElementType, lane: number, length: number): number[] =>
    upTo(length).map((n) => read(machine, first, type, lane, n));
  const rows = lines(instruction, (lane) =>
    sparse
      ? expand(run(A, a, lane, count / 2), machine.v(INDEXES, lane) >> BigInt(abid * count))
      : run(A, a, lane, count),
  );
  const columns = lines(instruction, (lane) =>
    run(B, b, 16 * Number(QUARTERS[blgp]?.[lane >> 4]) + (lane % 16), count),
  );
  const sign = (operand: number): number => (neg[operand] ? -1 : 1);
  for (const lane of ALL_LANES) {
    for (const n of upTo(resultsPerLane(instruction))) {
      const [block, row] = placeOfResult(instruction, lane, n);
      const factors = rows[(sparse ? 0 : ((block >> cbsz) << cbsz) + abid) * size + row] ?? [];
      const column = columns[block * size + (lane % size)] ?? [];
      const start = sign(2) * (c === 'one' ? 1 : read(machine, c, d, lane, n));
      const sum = factors.reduce((total, x, k) => total + sign(0) * x * sign(1) * (column[k] ?? NaN), start);
      write(machine, D, d, lane, n, d.bits(sum));
    }
  }
}

/** Even rounds have small whole numbers. Odd ones have any finite A, often denormal, and a B that picks one column. */
function fill(machine: Machine, instruction: Instruction, random: Random, round: number): void {
  const { size, blocks, sparse, a, b, d } = instruction;
  const small = (type: ElementType): bigint => type.bits(random.below(15) - 7);
  const finite = (): bigint => {
    const bits = random.bits(a.width) >> BigInt(random.pick([0, 0, a.width / 2]));
    return Number.isFinite(a.value(bits)) ? bits : finite();
  };
  const odd = round % 2 === 1;
  for (const lane of ALL_LANES) {
    for (const n of upTo(inputsPerLane(instruction))) {
      write(machine, A, a, lane, n, odd ? finite() : small(a));
      write(machine, B, b, lane, n, odd ? b.bits(Number(n === 0 && lane < size * blocks)) : small(b));
    }
    for (const n of upTo(resultsPerLane(instruction))) {
      for (const first of [C, D]) write(machine, first, d, lane, n, odd ? 0n : small(d));
    }
    const pairs = upTo(8).map(() => random.pick(['4', '8', 'c', '9', 'd', 'e']));
    if (sparse) machine.setV(INDEXES, lane, BigInt(`0x${pairs.join('')}`));
  }
}

/** `c` is the first register of C, or the constant 1. */
function matrixCase(
  instruction: Instruction,
  c: number | 'one',
  modifiers: Modifiers = {},
  rounds = 1,
): Case {
  const { name, sparse, a, b, d } = instruction;
  const inputs = inputsPerLane(instruction);
  const results = (first: number): string => register('v', first, resultsPerLane(instruction) * d.width);
  const third = sparse ? `v${INDEXES}` : c !== 'one' ? results(c) : d === TYPES.i32 ? '1' : '1.0';
  const factors = [
    register('v', A, (inputs * a.width) / (sparse ? 2 : 1)),
    register('v', B, inputs * b.width),
  ];
  const text = Object.entries(modifiers).map(([key, value]) => `${key}:${JSON.stringify(value)}`);
  return {
    covers: [name],
    code: `${name} ${[results(D), ...factors, third].join(', ')} ${text.join(' ')}\ns_nop 15\ns_nop 2`,
    rounds,
    prepare(machine: Machine, random: Random, round: number): void {
      fill(machine, instruction, random, round);
    },
    model(machine: Machine): void {
      multiply(machine, instruction, modifiers, c);
    },
  };
}

function casesOf(instruction: Instruction, index: number): Case[] {
  const { sparse, blocks, a } = instruction;
  const plain = matrixCase(instruction, sparse ? D : C, {}, 2);
  if (sparse) return [plain, matrixCase(instruction, D, { abid: a.width === 16 ? 3 : 1 })];
  if (a.width === 64) {
    const negated = onlyOn(
      ['gfx942'],
      [
        [1, 0, 0],
        [0, 1, 1],
      ],
    ).map((neg) => matrixCase(instruction, D, { neg }));
    return [plain, matrixCase(instruction, 'one'), ...negated];
  }
  const cbsz = Math.min(1 + (index % 4), Math.log2(blocks));
  const routing = { cbsz, abid: (1 + 5 * index) % 2 ** cbsz, blgp: 1 + (index % 7) };
  // MI300's faster instructions take no modifiers.
  const routes = !isMi300 || blocks > 1 || a === TYPES.f32;
  return [plain, matrixCase(instruction, index % 2 ? D : 'one', routes ? routing : {})];
}

function named(
  result: string,
  type: string,
  shapes: [size: number, depth: number, blocks: number][],
  family = 'mfma',
): Instruction[] {
  return shapes.map(([size, depth, blocks]) => {
    const infix = !isMi300 ? '' : blocks > 1 ? `_${blocks}b_` : '_';
    return parse(`v_${family}_${result}_${size}x${size}x${depth}${infix}${type}`, blocks);
  });
}

const blocked = (result: string, type: string, depth: number): Instruction[] =>
  named(result, type, [
    [32, depth, 2],
    [16, depth, 4],
    [4, depth, 16],
  ]);
const whole = (result: string, type: string, depth: number, family?: string): Instruction[] =>
  named(
    result,
    type,
    [
      [32, depth, 1],
      [16, 2 * depth, 1],
    ],
    family,
  );
const denseAndSparse = (result: string, type: string, depth: number): Instruction[] => [
  ...whole(result, type, depth),
  ...whole(result, type, 2 * depth, 'smfmac'),
];

const INSTRUCTIONS = [
  ...blocked('f32', 'f32', 1),
  ...whole('f32', 'f32', 2),
  ...blocked('f32', 'f16', 4),
  ...blocked('i32', 'i8', 4),
  ...named('f64', 'f64', [
    [16, 4, 1],
    [4, 4, 4],
  ]),
  ...onlyOn(
    ['gfx90a'],
    [
      ...whole('f32', 'f16', 8),
      ...whole('i32', 'i8', 8),
      ...blocked('f32', 'bf16', 2),
      ...whole('f32', 'bf16', 4),
      ...blocked('f32', 'bf16_1k', 4),
      ...whole('f32', 'bf16_1k', 8),
    ],
  ),
  ...onlyOn(
    ['gfx942'],
    [
      ...whole('f32', 'xf32', 4),
      ...blocked('f32', 'bf16', 4),
      ...['f16', 'bf16'].flatMap((type) => denseAndSparse('f32', type, 8)),
      ...denseAndSparse('i32', 'i8', 16),
      ...['fp8_fp8', 'fp8_bf8', 'bf8_fp8', 'bf8_bf8'].flatMap((type) => denseAndSparse('f32', type, 16)),
    ],
  ),
];

export const matrixCases: Case[] = INSTRUCTIONS.flatMap(casesOf);
