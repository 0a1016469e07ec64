// onCopy, onFill, onAlloc and onFree: each such operation, whichever function made it.
import type { hipx_allocation_event, hipx_transfer_event } from '#generated/internal';

import { OPERATION_FLAG } from '../../api/abi-enums.js';
import { type Direction, DIRECTIONS } from '../../api/enums.js';
import { checkedInteger, refuse } from '../../api/scalars.js';
import type { HookHandle, Synchronous } from '../../bridge/subscription.js';
import { listen } from '../../hooks/events.js';
import { type Address, checkedAddress } from '../../hooks/memory.js';
import { allocationOf } from './allocation.js';
import { declaredBufferAt } from './declared-buffers.js';
import { deviceMemory } from './device-memory.js';
import { listenInPhases, LiveOperation } from './live-operation.js';
import { OperationPointer } from './pointer.js';
import type { Alloc, Allocation, AllocRequest, Copy, Fill, Free, Region } from './types.js';

type End = 'dst' | 'src';

abstract class LiveTransfer extends LiveOperation<hipx_transfer_event> {
  /** Ends whose address has changed in this phase, so that the event's allocation is not theirs. */
  readonly #moved = new Set<End>();

  get dst(): Region {
    return this.region('dst');
  }

  set dst(address: Address) {
    this.move('dst', OPERATION_FLAG.canChangeDst, address);
  }

  get size(): bigint {
    return this.width * this.height * this.depth;
  }

  set size(size: bigint) {
    this.checkChangeable();
    if (!this.has(OPERATION_FLAG.canChangeSize))
      throw new TypeError('only the size of a single row of bytes can be changed');
    const width = checkedInteger(size, 64, false, 'size');
    const unit = this.event.value_size || 1;
    if (width % BigInt(unit)) refuse('size', size, `a multiple of ${unit}`, RangeError);
    this.event.width = width;
  }

  get width(): bigint {
    return this.event.width;
  }

  get height(): bigint {
    return this.event.height;
  }

  get depth(): bigint {
    return this.event.depth;
  }

  get isAsync(): boolean {
    return this.has(OPERATION_FLAG.isAsync);
  }

  get graphPosition(): number {
    return Number(this.event.graph_position);
  }

  get precedesHostFunction(): boolean {
    return this.has(OPERATION_FLAG.precedesHostFunction);
  }

  protected region(end: End): Region {
    const { address, pitch, slice_pitch: slicePitch, allocation: described } = this.event[end];
    const allocation = this.#moved.has(end) ? deviceMemory.allocationAt(address) : allocationOf(described);
    const { width, height, depth } = this;
    const size = address && this.size ? (depth - 1n) * slicePitch + (height - 1n) * pitch + width : 0n;
    const pointer = new OperationPointer(
      { address, size, allocation, buffer: declaredBufferAt(address), isConst: end === 'src' },
      this.checkIdle,
    );
    return Object.assign(pointer, { pitch, slicePitch });
  }

  protected move(end: End, flag: number, address: Address): void {
    this.checkChangeable();
    if (!this.has(flag))
      throw new TypeError(`${this.function} does not take its ${end} as a pointer to change`);
    this.event[end].address = checkedAddress(address);
    this.#moved.add(end);
  }
}

class LiveCopy extends LiveTransfer {
  get src(): Region {
    return this.region('src');
  }

  set src(address: Address) {
    this.move('src', OPERATION_FLAG.canChangeSrc, address);
  }

  get direction(): Direction | undefined {
    return DIRECTIONS[this.event.direction];
  }

  protected shownProperties(): string[] {
    return ['direction', 'dst', 'src', 'size', 'isAsync'];
  }
}

class LiveFill extends LiveTransfer {
  get value(): number {
    return this.event.value;
  }

  set value(value: number) {
    this.checkChangeable();
    this.event.value = Number(checkedInteger(value, 8 * this.valueSize, false, 'value'));
  }

  get valueSize(): number {
    return this.event.value_size;
  }

  protected shownProperties(): string[] {
    return ['dst', 'size', 'value', 'valueSize', 'isAsync'];
  }
}

class LiveRequest extends LiveOperation<hipx_allocation_event> {
  readonly kind = allocationOf(this.event.allocation)?.kind;

  get size(): bigint {
    return this.event.allocation.size;
  }

  set size(size: bigint) {
    this.checkChangeable();
    if (!this.has(OPERATION_FLAG.canChangeSize))
      throw new TypeError('the size of pitched memory or of an array cannot be changed');
    this.event.allocation.size = size;
  }

  protected shownProperties(): string[] {
    return ['kind', 'size'];
  }
}

/** What says which allocation it is stays valid after the hook, so that it can be kept. */
class LiveAlloc extends LiveOperation<hipx_allocation_event> {
  readonly #allocation = allocationOf(this.event.allocation) as Allocation;
  readonly address = this.#allocation.address;
  readonly kind = this.#allocation.kind;
  readonly id = this.#allocation.id;

  override get device(): number {
    return this.#allocation.device;
  }

  get size(): bigint {
    return this.#allocation.size;
  }

  set size(_: bigint) {
    this.checkChangeable();
  }

  protected override checkChangeable(): void {
    throw new TypeError('the allocation has been made; onAlloc({ before: true }, ...) can change it');
  }

  protected shownProperties(): string[] {
    return ['address', 'size', 'kind', 'id'];
  }
}

class LiveFree extends LiveOperation<hipx_allocation_event> {
  readonly address = this.event.allocation.address;
  readonly allocation = allocationOf(this.event.allocation);

  protected shownProperties(): string[] {
    return ['address', 'allocation'];
  }
}

function onTransfer(
  title: string,
  subscribe: 'hipx_on_copy' | 'hipx_on_fill',
  Live: new (event: hipx_transfer_event) => LiveTransfer,
  parameters: unknown[],
): HookHandle {
  const { graphs } = (parameters.length < 2 ? { graphs: false } : (parameters[0] ?? {})) as {
    graphs?: unknown;
  };
  if (typeof graphs !== 'boolean')
    refuse(`${title}'s first argument`, parameters[0], 'its hook, or { graphs: true }');
  const options = graphs ? 'graphs' : '';
  const source = { subscribe, event: 'hipx_transfer_event', title, hook: parameters.at(-1), options };
  return listenInPhases(source, (event: hipx_transfer_event) => new Live(event));
}

/** Calls `hook` before each copy. It may change the copy, or skip it. With `graphs`, also for each copy of a graph, at each launch of it. */
export function onCopy(options: { graphs: boolean }, hook: (copy: Copy) => Synchronous): HookHandle;
export function onCopy(hook: (copy: Copy) => Synchronous): HookHandle;
export function onCopy(...parameters: unknown[]): HookHandle {
  return onTransfer('onCopy', 'hipx_on_copy', LiveCopy, parameters);
}

/** As `onCopy`, for each hipMemset of any form. */
export function onFill(options: { graphs: boolean }, hook: (fill: Fill) => Synchronous): HookHandle;
export function onFill(hook: (fill: Fill) => Synchronous): HookHandle;
export function onFill(...parameters: unknown[]): HookHandle {
  return onTransfer('onFill', 'hipx_on_fill', LiveFill, parameters);
}

/** Calls `hook` after each allocation that succeeds; or before each, when it may change or refuse it. */
export function onAlloc(hook: (alloc: Alloc) => Synchronous): HookHandle;
export function onAlloc(when: { before: true }, hook: (request: AllocRequest) => Synchronous): HookHandle;
export function onAlloc(...parameters: unknown[]): HookHandle {
  const hook = parameters.at(-1) as (alloc: unknown) => unknown;
  const source = { event: 'hipx_allocation_event', title: 'onAlloc', hook };
  if (parameters.length < 2) {
    return listen({ ...source, subscribe: 'hipx_on_alloc' }, (event: hipx_allocation_event) =>
      hook(new LiveAlloc(event)),
    );
  }
  const when = parameters[0] as { before?: unknown } | null;
  if (when?.before !== true) refuse("onAlloc's first argument", when, 'its hook, or { before: true }');
  return listenInPhases(
    { ...source, subscribe: 'hipx_on_alloc_request' },
    (event: hipx_allocation_event) => new LiveRequest(event),
  );
}

/** Calls `hook` before each free of something other than null. It may skip the free. */
export function onFree(hook: (free: Free) => Synchronous): HookHandle {
  const source = {
    subscribe: 'hipx_on_free',
    event: 'hipx_allocation_event',
    title: 'onFree',
    hook,
  } as const;
  return listenInPhases(source, (event: hipx_allocation_event) => new LiveFree(event));
}
