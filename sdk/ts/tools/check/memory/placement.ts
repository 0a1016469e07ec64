// Says which allocation an address was meant for, and how it lies to it.
import type { ArgumentPointer } from '../../../core.js';
import type { Block, MemoryMap } from './memory-map.js';

/** An allocation that is farther off says nothing, unless the address is known to be made from a pointer into it. */
const NEAR = 2n ** 21n;

export interface PassedPointer extends Pick<
  ArgumentPointer,
  'address' | 'argument' | 'isGuess' | 'fieldOffset'
> {
  /** Among all the arguments' bytes. */
  readonly offset: number;
  /** Of its parameter, if the code object has that. */
  readonly name: string;
}

export interface Placement {
  readonly block?: Block;
  readonly pointer?: PassedPointer;
}

export function distanceFrom({ address: start, end }: Block, address: bigint): bigint {
  return address < start ? start - address : address >= end ? address - end : 0n;
}

export const holds = (block: Block, address: bigint): boolean =>
  block.address <= address && address < block.end;

/** The declared buffer that a pointer leads into, or else its allocation. */
export function blockAt(memory: MemoryMap, address: bigint): Block | undefined {
  const buffers = memory.declaredBuffersIn(address).sort((a, b) => Number(b.size - a.size));
  return buffers.find(({ freed }) => !freed) ?? buffers[0] ?? memory.allocationsIn(address)[0];
}

export function nearest(placements: Placement[], address: bigint): Placement | undefined {
  const rank = ({ block }: Placement): number =>
    block ? Number(distanceFrom(block, address)) - Number(holds(block, address)) : Infinity;
  return placements.sort((a, b) => rank(a) - rank(b) || 0)[0];
}

/** `origins` are the offsets of the arguments that the address may be made from. */
export function placementOf(
  memory: MemoryMap,
  address: bigint,
  pointers: readonly PassedPointer[],
  origins: readonly number[] = [],
): Placement {
  const passed = pointers.map((pointer) => ({ pointer, block: blockAt(memory, pointer.address) }));
  const source = nearest(
    passed.filter(({ pointer }) => origins.includes(pointer.offset)),
    address,
  );
  if (source) return source;
  const buffers = memory.declaredBuffersIn(address - NEAR, 2n * NEAR);
  const around = memory
    .allocationsIn(address - NEAR, 2n * NEAR)
    .filter((pool) => !buffers.some((buffer) => holds(pool, buffer.address)));
  // Of two that are as near, the first is taken.
  const candidates = [...passed, ...[...buffers, ...around].map((block) => ({ block }))];
  const found = nearest(candidates, address);
  return found?.block && distanceFrom(found.block, address) <= NEAR ? found : {};
}
