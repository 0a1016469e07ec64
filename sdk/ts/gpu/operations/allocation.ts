import type { hipx_allocation } from '#generated/internal';

import { MEMORY_KINDS } from '../../api/enums.js';
import type { Allocation } from './types.js';

export function allocationOf({
  address,
  size,
  id,
  device,
  kind: code,
}: hipx_allocation): Allocation | undefined {
  const kind = MEMORY_KINDS[code] ?? 'unknown';
  return kind === 'unknown' ? undefined : { address, size, kind, device, id: Number(id) };
}
