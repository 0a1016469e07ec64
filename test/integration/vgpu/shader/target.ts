// What the shader tests need to know of the GPU under test.
import { gpu } from '../../../support/index.js';

export const isMi300: boolean = gpu.gfx === 'gfx942';

/** The items on these targets, and none on the others. */
export function onlyOn<T>(targets: readonly string[], items: readonly T[]): T[] {
  return targets.includes(gpu.gfx) ? [...items] : [];
}

/** The modifier with which a vector atomic returns the old value. */
export const RETURNING: string = isMi300 ? 'sc0' : 'glc';

/** An access to the lane's scratch. `size` is as in "dwordx2". */
export function scratchAccess(verb: 'load' | 'store', size: string, data: string, offset: number): string {
  if (!isMi300) return `buffer_${verb}_${size} ${data}, off, s[0:3], 0 offset:${offset}`;
  const operands = verb === 'load' ? `${data}, off` : `off, ${data}`;
  return `scratch_${verb}_${size} ${operands}, off offset:${offset}`;
}
