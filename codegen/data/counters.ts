// The counters that hipx knows where ROCm has no counter_defs.yaml.
import type { CounterDefinition } from '../counters/definitions.js';

/** How many counters a block's instance can hold at once, where that is the same on every architecture. */
export const blockLimits: Readonly<Record<string, number>> = { SQ: 8, GRBM: 2 };

const ARCHITECTURES = ['gfx906', 'gfx908', 'gfx90a', 'gfx942', 'gfx1030', 'gfx1100'];

/** Event numbers, in the order of ARCHITECTURES. */
const EVENTS: readonly (readonly [name: string, events: readonly number[], description: string])[] = [
  ['GRBM_COUNT', [0, 0, 0, 0, 0, 0], 'Clock cycles'],
  ['GRBM_GUI_ACTIVE', [2, 2, 2, 2, 2, 2], 'Clock cycles in which the GPU was busy'],
  ['SQ_WAVES', [4, 4, 4, 4, 4, 4], 'Waves started'],
  ['SQ_INSTS_VALU', [26, 26, 26, 26, 64, 62], 'Vector ALU instructions issued'],
  ['SQ_INSTS_SALU', [30, 31, 56, 60, 60, 58], 'Scalar ALU instructions issued'],
  ['SQ_INSTS_SMEM', [31, 32, 57, 61, 61, 59], 'Scalar memory instructions issued'],
  ['SQ_INSTS_FLAT', [32, 33, 58, 62, 57, 56], 'Flat memory instructions issued'],
  ['SQ_INSTS_LDS', [34, 35, 60, 65, 59, 57], 'LDS instructions issued'],
  ['SQ_INSTS_VMEM_RD', [28, 29, 54, 58], 'Vector memory reads issued'],
  ['SQ_INSTS_VMEM_WR', [27, 28, 53, 57], 'Vector memory writes issued'],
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
      architectures: ARCHITECTURES.slice(column, column + 1),
      source: { block: name.split('_')[0] ?? '', event },
    })),
  ),
  ...DERIVED.map(([name, expression, description]) => ({
    name,
    description,
    architectures: ARCHITECTURES,
    source: { expression },
  })),
];
