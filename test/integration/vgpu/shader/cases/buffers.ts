// Buffer descriptors: how they form addresses, and which accesses they let through. The address operands are in v6 and v7.
import { ALL_LANES, type Case, type Machine } from '../machine.js';
import { CDNA, isRdna, onlyOn, RETURNING } from '../target.js';
import type { Random } from '../values.js';
import { register } from './operation.js';
import { describeBuffer, OFFSET, onCopy, RAW_FORMAT, SWIZZLES } from './spaces.js';

/** These hold the descriptor's number of records, and the scalar offset. */
const [RECORDS, SCALAR_OFFSET] = [20, 21];
const STRIDE = 24;
const ADDS_LANE = 1 << 23;
const INTERLEAVES_16 = 1 << 21;

interface Lane {
  lane: number;
  index: number;
  /** The vector and the immediate offset, and that of the word within the access. */
  offset: number;
  scalarOffset: number;
  records: number;
}

interface Buffer {
  /** The descriptor's second word without the address, and its fourth. */
  words: [number, number];
  operands: 'offen' | 'idxen offen' | 'idxen';
  widest?: number;
  /** Bytes by which the range ends before the end of a word. */
  shortBy?: number;
  /** Without the scalar offset. Nothing if it is out of range. */
  address(lane: Lane): number | undefined;
}

const inBytes = ({ offset, scalarOffset, records }: Lane): number | undefined =>
  offset + scalarOffset < records ? offset : undefined;
const inRecords = ({ index, offset, records }: Lane): number | undefined =>
  index < records ? index * STRIDE + offset : undefined;
const swizzled = ({ index, offset, records }: Lane): number | undefined =>
  index < records ? 16 * STRIDE * Math.floor(index / 16) + 16 * offset + 4 * (index % 16) : undefined;

const CDNA_BUFFERS: Buffer[] = [
  { words: [0, RAW_FORMAT], operands: 'offen', address: inBytes },
  { words: [STRIDE << 16, RAW_FORMAT], operands: 'offen', address: inBytes },
  { words: [0, 0], operands: 'offen', address: () => undefined },
  { words: [STRIDE << 16, RAW_FORMAT], operands: 'idxen', address: inRecords },
  { words: [STRIDE << 16, RAW_FORMAT], operands: 'idxen offen', address: inRecords },
  {
    words: [STRIDE << 16, ADDS_LANE],
    operands: 'idxen',
    address: (at) => inRecords({ ...at, index: at.index + at.lane }),
  },
  {
    words: [SWIZZLES + (STRIDE << 16), RAW_FORMAT + INTERLEAVES_16],
    operands: 'idxen offen',
    widest: 4,
    address: swizzled,
  },
];

/** The descriptor chooses what is checked: the index and the stride, the index, only that there are records, or bytes. */
const checking = (choice: 0 | 1 | 2 | 3): number => 0x14000 + (choice << 28);
const SHORT_STRIDE = 16;

const RDNA_BUFFERS: Buffer[] = [
  { words: [0, checking(3)], operands: 'offen', address: inBytes },
  {
    words: [0, checking(3)],
    operands: 'offen',
    shortBy: 1,
    address: (at) => inBytes({ ...at, records: at.records - 3 }),
  },
  { words: [0, 3 << 28], operands: 'offen', address: () => undefined },
  { words: [STRIDE << 16, checking(1)], operands: 'idxen offen', address: inRecords },
  {
    words: [STRIDE << 16, checking(2)],
    operands: 'idxen',
    address: (at) => inRecords({ ...at, records: at.records && Infinity }),
  },
  {
    words: [SHORT_STRIDE << 16, checking(0)],
    operands: 'idxen offen',
    address: ({ index, offset, records }) =>
      index < records && offset < SHORT_STRIDE ? index * SHORT_STRIDE + offset : undefined,
  },
  {
    words: [STRIDE << 16, checking(1) + ADDS_LANE],
    operands: 'idxen',
    address: (at) => inRecords({ ...at, index: at.index + at.lane }),
  },
  {
    words: [SWIZZLES + (STRIDE << 16), checking(3) + INTERLEAVES_16],
    operands: 'idxen offen',
    widest: 4,
    address: swizzled,
  },
];

/** No two lanes meet. Every second time all are in range, which takes the interpreter's fast path. */
function prepare(
  { words, operands, shortBy = 0 }: Buffer,
  machine: Machine,
  random: Random,
  round: number,
): void {
  const indexed = operands.includes('idxen');
  const all = indexed ? 64 : 64 * STRIDE + 64;
  machine.setS(
    RECORDS,
    BigInt(round % 4 < 2 ? all : indexed ? random.below(all) : 4 * random.below(all / 4) + 4 - shortBy),
  );
  machine.setS(SCALAR_OFFSET, BigInt(4 * random.below(8)));
  for (const lane of ALL_LANES) {
    // Compilers and Tensile switch a lane off by such an offset.
    const off = round % 4 === 2 && random.below(8) === 0;
    const offset = off ? random.pick([2 ** 31, 2 ** 32 - 4]) : STRIDE * (lane ^ 5);
    machine.setV(6, lane, BigInt(words[1] & ADDS_LANE ? 1 : indexed ? lane ^ 5 : offset));
    machine.setV(7, lane, BigInt(4 * random.below(2)));
  }
}

/** `move` gets the place in the window of each word of each active lane. */
function access(
  buffer: Buffer,
  name: string,
  size: number,
  modifiers: string,
  move: (machine: Machine, lane: number, word: number, at: number | undefined) => void,
): Case {
  const { operands } = buffer;
  const address = operands === 'idxen offen' ? 'v[6:7]' : 'v6';
  return {
    covers: [name],
    code: `${describeBuffer(`s${RECORDS}`, ...buffer.words)}
           ${name} ${register('v', 0, 8 * size)}, ${address}, s[44:47], s${SCALAR_OFFSET} ${operands} offset:${OFFSET} ${modifiers}`,
    prepare(machine: Machine, random: Random, round: number): void {
      prepare(buffer, machine, random, round);
    },
    model(machine: Machine): void {
      const [records, scalarOffset] = [Number(machine.s(RECORDS)), Number(machine.s(SCALAR_OFFSET))];
      for (const lane of machine.active) {
        const [first, second] = [Number(machine.v(6, lane)), Number(machine.v(7, lane))];
        const start = OFFSET + { offen: first, idxen: 0, 'idxen offen': second }[operands];
        for (let word = 0; word < size / 4; word++) {
          const at = buffer.address({ lane, index: first, offset: start + 4 * word, scalarOffset, records });
          move(machine, lane, word, at === undefined ? at : at + scalarOffset);
        }
      }
    },
  };
}

function rangeCases(buffer: Buffer): Case[] {
  const moves = [4, 16]
    .filter((size) => size <= (buffer.widest ?? 16))
    .flatMap((size) => {
      const suffix = size === 4 ? 'dword' : 'dwordx4';
      return [
        access(buffer, `buffer_load_${suffix}`, size, '', (machine, lane, word, at) => {
          machine.setV(word, lane, at === undefined ? 0n : machine.load(at, 4));
        }),
        access(buffer, `buffer_store_${suffix}`, size, '', (machine, lane, word, at) => {
          if (at !== undefined) machine.store(at, 4, machine.v(word, lane));
        }),
      ];
    });
  const atomic = access(buffer, 'buffer_atomic_add', 4, RETURNING, (machine, lane, _word, at) => {
    const old = at === undefined ? 0n : machine.load(at, 4);
    if (at !== undefined) machine.store(at, 4, old + machine.v(0, lane));
    machine.setV(0, lane, old);
  });
  return [...moves, atomic];
}

/** From the window to the upper half of its copy in LDS. The immediate offset moves both addresses. */
function loadIntoLds(name: string, operands: string, size: number): Case {
  return {
    covers: [name],
    code: onCopy('lds', `s_movk_i32 m0, 1024\n${describeBuffer()}\n${name} ${operands}\ns_waitcnt 0`),
    prepare(machine: Machine, random: Random): void {
      for (const lane of ALL_LANES) machine.setV(6, lane, BigInt(4 * random.below(200)));
    },
    model(machine: Machine): void {
      for (const lane of machine.active) {
        const value = machine.load(Number(machine.v(6, lane)) + OFFSET, size);
        machine.store(
          1024 + OFFSET + 4 * lane,
          4,
          /_s\w+$/.test(name) ? BigInt.asIntN(8 * size, value) : value,
        );
      }
    },
  };
}

const intoLds = Object.entries({ dword: 4, ushort: 2, sshort: 2, ubyte: 1, sbyte: 1 }).flatMap(
  ([type, size]) => [
    loadIntoLds(`buffer_load_${type}`, `v6, s[44:47], 0 offen offset:${OFFSET} lds`, size),
    ...onlyOn(['gfx942'], [loadIntoLds(`global_load_lds_${type}`, `v6, s[12:13] offset:${OFFSET}`, size)]),
  ],
);

export const bufferCases: Case[] = [
  ...(isRdna ? RDNA_BUFFERS : CDNA_BUFFERS).flatMap(rangeCases),
  ...onlyOn(CDNA, intoLds),
];
