// declareBuffer: the tensors inside a pool, which only a tool that knows the program's allocator can tell.
import { ELEMENT_TYPE_NAMES } from '../../api/enums.js';
import { checkedInteger, refuse } from '../../api/scalars.js';
import { entryOf } from '../../base/group.js';
import { RangeIndex } from '../../base/range-index.js';
import { type HookHandle, requireFunction } from '../../bridge/subscription.js';
import { type Address, checkedAddress } from '../../hooks/memory.js';
import { currentProcess, type HookedProcess } from '../../hooks/process.js';
import type { BufferDeclaration, DeclaredBuffer } from './types.js';

type Watcher = (buffer: DeclaredBuffer, isDeclared: boolean) => unknown;

const byProcess = new Map<HookedProcess, RangeIndex<DeclaredBuffer>>();
const watchers = new Set<{ readonly run: Watcher }>();
let lastId = 0;

/** Call it in a hook. The buffer belongs to that hook's process, until the handle is removed. */
export function declareBuffer(declaration: BufferDeclaration): HookHandle {
  if (typeof declaration !== 'object' || !(declaration as unknown))
    refuse("declareBuffer's argument", declaration, 'an object with an address and a size');
  const { name = '', element } = declaration;
  const address = checkedAddress(declaration.address);
  const size = checkedInteger(declaration.size, 64, false, "a buffer's size");
  if (address === 0n) refuse("a buffer's address", address, 'something other than null', RangeError);
  if (typeof name !== 'string') refuse("a buffer's name", name, 'some text');
  if (element !== undefined && !ELEMENT_TYPE_NAMES.includes(element))
    refuse("a buffer's element", element, `one of ${ELEMENT_TYPE_NAMES.join(', ')}`);
  const process = currentProcess();
  const buffer = { address, size, name, element, process, id: ++lastId };
  const index = entryOf(byProcess, process, () => new RangeIndex<DeclaredBuffer>());
  index.add(buffer);
  for (const { run } of watchers) run(buffer, true);
  return {
    remove(): void {
      if (index.delete(buffer)) for (const { run } of watchers) run(buffer, false);
    },
  };
}

/** The one that a pointer is taken to be for: the latest that starts at its address, or else the latest that holds it. */
export function declaredBufferAt(address: bigint): DeclaredBuffer | undefined {
  const holding = byProcess.size > 0 ? declaredBuffers.within(address) : [];
  return holding.find((buffer) => buffer.address === address) ?? holding[0];
}

/** What all tools have declared. */
export const declaredBuffers = {
  /** Those of the hook's process that overlap the range, or hold the address; the latest first. */
  within(address: Address, size: number | bigint = 1n): DeclaredBuffer[] {
    const index = byProcess.get(currentProcess());
    const found = index?.overlapping(checkedAddress(address), checkedInteger(size, 64, false, 'a size'));
    return found?.sort((a, b) => b.id - a.id) ?? [];
  },

  /** Calls `watcher` as each buffer is declared, and again as its handle is removed, which may be outside any hook. */
  watch(watcher: Watcher): HookHandle {
    requireFunction(watcher, 'declaredBuffers.watch');
    const entry = { run: watcher };
    watchers.add(entry);
    return { remove: () => void watchers.delete(entry) };
  },
};
