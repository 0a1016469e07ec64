// The values of the C ABI's enums, in hipx/abi/operations.h and device_memory.h, as TypeScript spells them.
import type { hipx_allocation } from '#generated/internal';

import { MEMORY_KINDS } from '../../api/enums.js';
import type { Allocation, KernelParameter } from './types.js';

export const PHASE = { select: 0, begin: 1, before: 2, end: 3 } as const;

export const REQUEST = {
  kernel: 1,
  skip: 2,
  before: 4,
  after: 8,
  snapshot: 16,
  arguments: 32,
  waitLimit: 64,
  replace: 128,
} as const;

export const FLAG = {
  captured: 1,
  inGraph: 2,
  async: 4,
  resizable: 8,
  movableDst: 16,
  movableSrc: 32,
} as const;

export const VALUE_TYPES: readonly KernelParameter['type'][] = [
  ...(['bytes', 'pointer', 'bool'] as const),
  ...([8, 16, 32, 64] as const).flatMap((bits) => [`int${bits}`, `uint${bits}`] as const),
  ...(['float16', 'bfloat16', 'float32', 'float64'] as const),
];

export function allocationOf({
  address,
  size,
  id,
  device,
  kind: number,
}: hipx_allocation): Allocation | undefined {
  const kind = MEMORY_KINDS[number];
  return kind && { address, size, kind, device, id: Number(id) };
}
