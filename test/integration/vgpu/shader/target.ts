// What the shader tests need to know of the GPU under test.
import { gpu } from '../../../support/index.js';
import { rdnaNames } from './rdna/spelling.js';

export const isMi300: boolean = gpu.gfx === 'gfx942';
export const isRdna: boolean = gpu.gfx === 'gfx1100';
export const WAVE_SIZES: readonly number[] = isRdna ? [32, 64] : [64];
/** Whether waves get their scratch with no descriptor. */
export const hasScratchInstructions: boolean = isMi300 || isRdna;
export const CDNA: readonly string[] = ['gfx90a', 'gfx942'];

/** Text that names instructions as gfx9 does, with the target's names for them. */
export function spelled(text: string): string {
  return isRdna ? rdnaNames(text) : text;
}

/** The items on these targets, and none on the others. */
export function onlyOn<T>(targets: readonly string[], items: readonly T[]): T[] {
  return targets.includes(gpu.gfx) ? [...items] : [];
}

/** The modifier with which a vector atomic returns the old value. */
export const RETURNING: string = isMi300 ? 'sc0' : 'glc';

/** An access to the lane's scratch. `size` is as in "dwordx2". */
export function scratchAccess(verb: 'load' | 'store', size: string, data: string, offset: number): string {
  if (!hasScratchInstructions) return `buffer_${verb}_${size} ${data}, off, s[0:3], 0 offset:${offset}`;
  const operands = verb === 'load' ? `${data}, off` : `off, ${data}`;
  return `scratch_${verb}_${size} ${operands}, off offset:${offset}`;
}
