// What the checker has found, with like findings as one.
import { entryOf } from '../../base/group.js';
import type { CallStack, Dimensions, Instruction, KernelIdentity } from '../../core.js';
import type { CheckedProcess } from './checked-process.js';
import type { Placement } from './memory/placement.js';

export const KINDS = [
  'out-of-bounds',
  'use-after-free',
  'misaligned-atomic',
  'lds-out-of-bounds',
  'scratch-out-of-bounds',
  'double-free',
  'invalid-free',
  'uninitialized',
  'race',
  'divergent-barrier',
  'leak',
] as const;

export type Kind = (typeof KINDS)[number];

export interface Access {
  readonly kind: 'read' | 'write' | 'atomic';
  readonly space: 'memory' | 'LDS' | 'scratch';
  readonly address: bigint;
  readonly bytes: bigint;
}

/** One time that a mistake was made. Of like ones, only the first is kept. */
export interface Occurrence extends Placement {
  readonly kind: Kind;
  readonly process: CheckedProcess;
  /** Of the call that launched, copied, filled or freed. */
  readonly stack?: CallStack | undefined;
  readonly function?: string | undefined;
  readonly kernel?: KernelIdentity;
  readonly instruction?: Instruction | undefined;
  /** In a race, the other wave's. */
  readonly otherInstruction?: Instruction | undefined;
  readonly position?: { readonly block: Dimensions; readonly thread: Dimensions };
  readonly access?: Access;
  /** What a free was given. */
  readonly address?: bigint;
  /** The size of LDS or scratch. */
  readonly limit?: number | undefined;
}

export interface Entry {
  readonly first: Occurrence;
  /** Whether its block had been freed by then. */
  readonly isFreed: boolean;
  /** In a kernel, each thread counts. */
  count: number;
  /** Of all the leaked allocations. */
  bytes: bigint;
}

const placeOf = (instruction: Instruction | undefined): string =>
  instruction?.file ? `${instruction.file}:${instruction.line}` : `${instruction?.offset}`;

const stackKey = (stack: CallStack | undefined): string =>
  stack?.frames.map(({ address }) => address).join() ?? '';

export class Findings {
  readonly entries = new Map<string, Entry>();
  /** What was not checked, in words. */
  readonly omissions = new Set<string>();

  /** Like ones have the same kind, process, line of a kernel, argument and kind of memory; on the host, the same stack. */
  add(found: Occurrence, count = 1): Entry {
    const { kind, process, kernel, instruction, otherInstruction, access, pointer, block } = found;
    const places = [instruction, otherInstruction].map(placeOf).sort();
    const where = kernel ? [kernel.mangledName, ...places] : [stackKey(found.stack ?? block?.stack)];
    const how = kind === 'race' ? [] : [access?.kind, access?.space, pointer?.offset, kernel && block?.kind];
    const key = [kind, process.pid, ...where, ...how].join('\n');
    const entry = entryOf(this.entries, key, () => ({
      first: found,
      isFreed: block?.freed !== undefined,
      count: 0,
      bytes: 0n,
    }));
    entry.count += count;
    if (kind === 'leak' && block) entry.bytes += block.end - block.address;
    return entry;
  }
}
