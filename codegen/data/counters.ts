// What hipx knows of counters besides ROCm's definitions, and the counters that it offers where ROCm has none.
import type { CounterDefinition } from '../counters/definitions.js';

/**
 * How many events a block can count at once. These only serve to refuse a set before the program starts: inside
 * it, aqlprofile is asked.
 */
export const knownLimits = [
  { architectures: /^gfx(9|1[01])/, block: 'SQ', counters: 8 },
  { architectures: /./, block: 'GRBM', counters: 2 },
] as const;

/** The SQ events that add up the counter before them, every fourth cycle or every cycle. */
export const accumulators = [
  { architectures: /^gfx908$/, LOW_RES: 1, HIGH_RES: 158 },
  { architectures: /^gfx90a$/, LOW_RES: 1, HIGH_RES: 185 },
  { architectures: /^gfx94.$/, LOW_RES: 1, HIGH_RES: 184 },
  { architectures: /^gfx950$/, LOW_RES: 1, HIGH_RES: 200 },
  { architectures: /^gfx(1[01]|120)/, LOW_RES: 1, HIGH_RES: 1 },
] as const;

/** The architectures of a family number their events alike. */
const FAMILIES = [
  ...[['gfx906'], ['gfx908'], ['gfx90a'], ['gfx942'], ['gfx950'], ['gfx1030']],
  ['gfx1100', 'gfx1101', 'gfx1102', 'gfx1150', 'gfx1151'],
  ['gfx1200', 'gfx1201'],
];

/** Event numbers, in the order of FAMILIES. */
const EVENTS: readonly (readonly [name: string, events: readonly number[], description: string])[] = [
  ['GRBM_COUNT', [0, 0, 0, 0, 0, 0, 0, 0], 'Clock cycles'],
  ['GRBM_GUI_ACTIVE', [2, 2, 2, 2, 2, 2, 2, 2], 'Clock cycles in which the GPU was busy'],
  ['SQ_WAVES', [4, 4, 4, 4, 4, 4, 4, 4], 'Waves started'],
  ['SQ_INSTS_VALU', [26, 26, 26, 26, 26, 64, 62, 50], 'Vector ALU instructions issued'],
  ['SQ_INSTS_SALU', [30, 31, 56, 60, 62, 60, 58, 46], 'Scalar ALU instructions issued'],
  ['SQ_INSTS_SMEM', [31, 32, 57, 61, 63, 61, 59, 47], 'Scalar memory instructions issued'],
  ['SQ_INSTS_FLAT', [32, 33, 58, 62, 64, 57, 56, 44], 'Flat memory instructions issued'],
  ['SQ_INSTS_LDS', [34, 35, 60, 65, 67, 59, 57, 45], 'LDS instructions issued'],
  ['SQ_INSTS_VMEM_RD', [28, 29, 54, 58, 60], 'Vector memory reads issued'],
  ['SQ_INSTS_VMEM_WR', [27, 28, 53, 57, 59], 'Vector memory writes issued'],
];

const DERIVED: readonly (readonly [name: string, expression: string, description: string])[] = [
  [
    'GPU_UTIL',
    '100*reduce(GRBM_GUI_ACTIVE,max)/reduce(GRBM_COUNT,max)',
    'Percentage of the time that the GPU was busy',
  ],
  ['VALUInsts', 'reduce(SQ_INSTS_VALU,sum)/reduce(SQ_WAVES,sum)', 'Vector ALU instructions for each wave'],
  ['SALUInsts', 'reduce(SQ_INSTS_SALU,sum)/reduce(SQ_WAVES,sum)', 'Scalar ALU instructions for each wave'],
];

export const builtInCounters: readonly CounterDefinition[] = [
  ...EVENTS.flatMap(([name, events, description]) =>
    events.map((event, column) => ({
      name,
      description,
      architectures: FAMILIES[column] ?? [],
      source: { block: name.split('_')[0] ?? '', event },
    })),
  ),
  ...DERIVED.map(([name, expression, description]) => ({
    name,
    description,
    architectures: FAMILIES.flat(),
    source: { expression },
  })),
];
