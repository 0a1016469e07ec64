// Loads and stores in every address space. Data come from v4 on, and go to v0 on.
import { gpu } from '../../../../support/index.js';
import type { Case, Machine } from '../machine.js';
import { CDNA } from '../target.js';
import type { Random } from '../values.js';
import { field } from './bits.js';
import { register, replaceHalf } from './operation.js';
import { chooseOffsets, LDS, OFFSET, offsetOf, type Space, VECTOR_MEMORY } from './spaces.js';

const WORDS = [
  ['dword', 'b32', 4],
  ['dwordx2', 'b64', 8],
  ['dwordx3', 'b96', 12],
  ['dwordx4', 'b128', 16],
] as const;

const LOADS = [
  ...WORDS,
  ['ushort', 'u16', 2],
  ['sshort', 'i16', 2],
  ['short_d16', 'u16_d16', 2],
  ['short_d16_hi', 'u16_d16_hi', 2],
  ...['', '_d16', '_d16_hi'].flatMap(
    (half) =>
      [
        [`ubyte${half}`, `u8${half}`, 1],
        [`sbyte${half}`, `i8${half}`, 1],
      ] as const,
  ),
] as const;

const STORES = [
  ...WORDS,
  ...['', '_d16_hi'].flatMap(
    (half) =>
      [
        [`byte${half}`, `b8${half}`, 1],
        [`short${half}`, `b16${half}`, 2],
      ] as const,
  ),
] as const;

function loadWords(machine: Machine, lane: number, first: number, at: number, size: number): void {
  for (let n = 0; n < size / 4; n++) machine.setV(first + n, lane, machine.load(at + 4 * n, 4));
}

function storeWords(machine: Machine, lane: number, first: number, at: number, size: number): void {
  for (let n = 0; n < size / 4; n++) machine.store(at + 4 * n, 4, machine.v(first + n, lane));
}

function access(
  name: string,
  space: Space,
  size: number,
  code: string,
  move: (machine: Machine, lane: number) => void,
): Case {
  return {
    covers: [name],
    code,
    prepare(machine: Machine, random: Random, round: number): void {
      chooseOffsets(machine, random, round, space, size);
    },
    model(machine: Machine): void {
      for (const lane of machine.active) move(machine, lane);
    },
  };
}

function load(space: Space, [memoryName, ldsName, size]: readonly [string, string, number]): Case {
  const name = space === LDS ? `ds_read_${ldsName}` : `${space.prefix}_load_${memoryName}`;
  return access(name, space, size, space.access(name, register('v', 0, 8 * size), ''), (machine, lane) => {
    if (size >= 4) {
      loadWords(machine, lane, 0, offsetOf(machine, lane), size);
      return;
    }
    const value = field(machine.load(offsetOf(machine, lane), size), 0, 8 * size, ldsName.startsWith('i'));
    // Where registers have error correction, the other half is cleared.
    const kept = CDNA.includes(gpu.gfx) ? 0n : machine.v(0, lane);
    machine.setV(
      0,
      lane,
      name.includes('d16') ? replaceHalf(kept, Number(name.endsWith('hi')), value) : value,
    );
  });
}

function store(space: Space, [memoryName, ldsName, size]: readonly [string, string, number]): Case {
  const name = space === LDS ? `ds_write_${ldsName}` : `${space.prefix}_store_${memoryName}`;
  return access(name, space, size, space.access(name, '', register('v', 4, 8 * size)), (machine, lane) => {
    if (size >= 4) storeWords(machine, lane, 4, offsetOf(machine, lane), size);
    else machine.store(offsetOf(machine, lane), size, machine.v(4, lane) >> (name.endsWith('hi') ? 16n : 0n));
  });
}

function pairs(size: number, stride: 1 | 64): Case[] {
  const suffix = `2${stride === 64 ? 'st64' : ''}_b${8 * size}`;
  const elements = stride === 64 ? [2, 1] : [131, 3];
  const offsets = elements.map((element, n) => `offset${n}:${element}`).join(' ');
  const pair = (
    name: string,
    result: string,
    data: string,
    move: typeof loadWords,
    first: (n: number) => number,
  ): Case => ({
    covers: [name],
    code: LDS.access(name, result, data, offsets),
    prepare(machine: Machine, random: Random, round: number): void {
      chooseOffsets(machine, random, round % 3 === 0 ? 0 : 1, LDS, size, size);
    },
    model(machine: Machine): void {
      elements.forEach((element, n) => {
        for (const lane of machine.active) {
          move(machine, lane, first(n), offsetOf(machine, lane) - OFFSET + element * stride * size, size);
        }
      });
    },
  });
  const data = [4, 6].map((index) => register('v', index, 8 * size)).join(', ');
  return [
    pair(`ds_read${suffix}`, register('v', 0, 16 * size), '', loadWords, (n) => (n * size) / 4),
    pair(`ds_write${suffix}`, '', data, storeWords, (n) => 4 + 2 * n),
  ];
}

function scalarMove(verb: 'load' | 'store', words: number): Case {
  const name = `s_${verb}_dword${words > 1 ? `x${words}` : ''}`;
  const shown = Math.min(words, 8); // of the widest load, the last eight words
  const lastEight = [0, 2, 4, 6].map((n) => `s_mov_b64 s[${20 + n}:${21 + n}], s[${56 + n}:${57 + n}]`);
  return {
    covers: [name],
    code: `s_movk_i32 s40, 101
           ${name} ${register('s', words > 8 ? 48 : 20, 32 * words)}, s[12:13], ${words === 2 ? 's40 offset:16' : '116'}
           s_waitcnt 0
           ${words > 8 ? lastEight.join('\n') : ''}`,
    model(machine: Machine): void {
      for (let n = 0; n < shown; n++) {
        const at = 116 + 4 * (words - shown + n);
        if (verb === 'load') machine.setS(20 + n, machine.load(at, 4));
        else machine.store(at, 4, machine.s(20 + n));
      }
    },
  };
}

export const memoryCases: Case[] = [
  ...[...VECTOR_MEMORY, LDS].flatMap((space) => [
    ...LOADS.map((form) => load(space, form)),
    ...STORES.map((form) => store(space, form)),
  ]),
  ...[4, 8].flatMap((size) => [...pairs(size, 1), ...pairs(size, 64)]),
  ...[1, 2, 4, 8, 16].map((words) => scalarMove('load', words)),
  ...[1, 2, 4].map((words) => scalarMove('store', words)),
];
