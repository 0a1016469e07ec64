// Atomics in every address space. Where lanes meet at one address, the lowest goes first.
import { BFLOAT, type Format, FORMATS, sum } from '../floats.js';
import { ALL_LANES, type Case, type Machine, WINDOW_BYTES } from '../machine.js';
import { CDNA, isMi300, isRdna, onlyOn, RETURNING } from '../target.js';
import { interpret, type Kind, type Random, widthOf } from '../values.js';
import { greatest, least } from './bits.js';
import { extremum, flushing } from './float.js';
import { type Binary, real, register } from './operation.js';
import { BUFFER, chooseOffsets, FLAT_GLOBAL, FLAT_LDS, GLOBAL, LDS, offsetOf, type Space } from './spaces.js';

/** The name in memory, the name and type in LDS, and the new value from the old one, the data and a comparand. */
const UPDATES: [string, string, 'b' | 'u' | 'i', Binary][] = [
  ['swap', 'wrxchg', 'b', (_old, data) => data],
  ['cmpswap', 'cmpst', 'b', (old, data, expected) => (old === expected ? data : old)],
  ['add', 'add', 'u', (old, data) => old + data],
  ['sub', 'sub', 'u', (old, data) => old - data],
  ['', 'rsub', 'u', (old, data) => data - old],
  ['smin', 'min', 'i', (old, data) => least(old, data)],
  ['umin', 'min', 'u', (old, data) => least(old, data)],
  ['smax', 'max', 'i', (old, data) => greatest(old, data)],
  ['umax', 'max', 'u', (old, data) => greatest(old, data)],
  ['and', 'and', 'b', (old, data) => old & data],
  ['or', 'or', 'b', (old, data) => old | data],
  ['xor', 'xor', 'b', (old, data) => old ^ data],
  ['inc', 'inc', 'u', (old, limit) => (old < limit ? old + 1n : 0n)],
  ['dec', 'dec', 'u', (old, limit) => (old > 0n && old <= limit ? old - 1n : limit)],
];

/** No NaN and no infinity, whose sum is one: the model cannot say which NaN a later lane would see. */
function operand(kind: Kind, random: Random, name = ''): bigint {
  if (name.includes('bf16'))
    return (operand('f32', random) >> 16n) | ((operand('f32', random) >> 16n) << 16n);
  if (name.includes('f16')) return operand('f16', random) | (operand('f16', random) << 16n);
  const value = random.value(kind);
  if (kind !== 'f16' && kind !== 'f32' && kind !== 'f64') return value;
  return Number.isFinite(FORMATS[kind].value(value)) ? value : 0n;
}

function vectorAtomic(name: string, space: Space, kind: Kind, returns: boolean, update: Binary): Case {
  const width = widthOf(kind);
  const size = width / 8;
  const compares = name.includes('cmp');
  const second = 4 + size / 4;
  const [data, comparand] = space === LDS && compares && !isRdna ? [second, 4] : [4, second];
  const operands =
    space === LDS && compares
      ? `${register('v', 4, width)}, ${register('v', second, width)}`
      : register('v', 4, compares ? 2 * width : width);
  const modifiers = space !== LDS && returns ? RETURNING : undefined;
  return {
    covers: [name],
    code: space.access(name, returns ? register('v', 0, width) : '', operands, modifiers),
    rounds: 4,
    prepare(machine: Machine, random: Random, round: number): void {
      const next = (): bigint => operand(kind, random, name);
      chooseOffsets(machine, random, round, space, size, size);
      for (let at = 0; at < WINDOW_BYTES; at += size) machine.store(at, size, next());
      for (const lane of ALL_LANES) {
        const old = machine.load(offsetOf(machine, lane), size);
        for (const index of [data, comparand])
          machine.setV(index, lane, random.below(4) ? next() : old, width);
      }
    },
    model(machine: Machine): void {
      for (const lane of machine.active) {
        const old = interpret(kind, machine.load(offsetOf(machine, lane), size));
        const read = (index: number): bigint => interpret(kind, machine.v(index, lane, width));
        machine.store(offsetOf(machine, lane), size, update(old, read(data), read(comparand)));
        if (returns) machine.setV(space === BUFFER ? 4 : 0, lane, old, width);
      }
    },
  };
}

function inMemory(
  name: string,
  kind: Kind,
  update: Binary,
  spaces = [GLOBAL, FLAT_GLOBAL, FLAT_LDS, BUFFER],
): Case[] {
  return spaces.flatMap((space) =>
    [false, true].map((returns) =>
      vectorAtomic(`${space.prefix}_atomic_${name}`, space, kind, returns, update),
    ),
  );
}

function inLds(name: string, type: string, kind: Kind, update: Binary): Case[] {
  const returning = vectorAtomic(`ds_${name}_rtn_${type}`, LDS, kind, true, update);
  return name === 'wrxchg'
    ? [returning]
    : [returning, vectorAtomic(`ds_${name}_${type}`, LDS, kind, false, update)];
}

function scalarAtomic(name: string, kind: Kind, update: Binary): Case[] {
  const width = widthOf(kind);
  const comparand = 20 + width / 32;
  return ['', 'glc'].map((glc) => ({
    covers: [`s_atomic_${name}`],
    code: `s_atomic_${name} ${register('s', 20, name.includes('cmp') ? 2 * width : width)}, s[12:13], 16 ${glc}`,
    prepare(machine: Machine, random: Random): void {
      machine.store(16, width / 8, random.value(kind));
      machine.setS(20, random.value(kind), width);
      if (random.below(2)) machine.setS(comparand, machine.load(16, width / 8), width);
    },
    model(machine: Machine): void {
      const old = interpret(kind, machine.load(16, width / 8));
      machine.store(
        16,
        width / 8,
        update(old, interpret(kind, machine.s(20, width)), machine.s(comparand, width)),
      );
      if (glc) machine.setS(20, old, width);
    },
  }));
}

const integers = ([32, 64] as const).flatMap((width) =>
  UPDATES.flatMap(([memoryName, ldsName, type, update]) => {
    const kind: Kind = type === 'i' ? `i${width}` : `u${width}`;
    const name = width === 64 ? `${memoryName}_x2` : memoryName;
    const lds = inLds(ldsName, `${type}${width}`, kind, update);
    return memoryName ? [...lds, ...inMemory(name, kind, update), ...scalarAtomic(name, kind, update)] : lds;
  }),
);

const floats = (['f32', 'f64'] as const).flatMap((kind) => {
  const format = FORMATS[kind];
  const updates = { add: real(kind, sum), min: extremum(format, 'min'), max: extremum(format, 'max') };
  return Object.entries(updates).flatMap(([name, update]) => [
    ...inLds(name, kind, kind, update),
    ...(kind === (isRdna ? 'f32' : 'f64') ? inMemory(`${name}_${kind}`, kind, update) : []),
  ]);
});

function addPairs(format: Format): Binary {
  const add = (a: bigint, b: bigint): bigint => format.round(sum(format.value(a), format.value(b)));
  return (a, b) => add(a & 0xffffn, b & 0xffffn) | (add(a >> 16n, b >> 16n) << 16n);
}

const NARROW_FLOAT_SPACES = [GLOBAL, BUFFER, ...(isMi300 ? [FLAT_GLOBAL] : [])];

export const atomicCases: Case[] = [
  ...integers,
  ...floats,
  ...onlyOn(CDNA, inMemory('add_f32', 'f32', flushing('f32', real('f32', sum)), NARROW_FLOAT_SPACES)),
  ...inMemory('pk_add_f16', 'u32', addPairs(FORMATS.f16), NARROW_FLOAT_SPACES),
  ...onlyOn(
    ['gfx942'],
    [
      ...inMemory('pk_add_bf16', 'u32', addPairs(BFLOAT), [GLOBAL, FLAT_GLOBAL]),
      ...inLds('pk_add', 'f16', 'u32', addPairs(FORMATS.f16)),
      ...inLds('pk_add', 'bf16', 'u32', addPairs(BFLOAT)),
    ],
  ),
];
