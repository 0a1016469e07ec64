// Follows the program's allocations. It pads each, and keeps freed ones from HIP for a while, so that a bad access lands
// in memory that is nobody's.
import { INVALID_VALUE } from '../../api/enums.js';
import { entryOf } from '../../base/group.js';
import {
  declaredBuffers,
  type DeclaredBuffer,
  deviceMemory,
  type Free,
  hip,
  onAlloc,
  onEnter,
  onExit,
  onFree,
} from '../../core.js';
import { type CheckedProcess, isIdle, type Processes, WAIT_LIMIT_MS } from './checked-process.js';
import type { Findings } from './findings.js';
import type { Block } from './memory/memory-map.js';
import { BITS_ALIGNMENT, bytesOfBits, clearBits } from './memory/written-bits.js';

/** Padding is as large as its allocation, within these bounds. Once the budget is spent, it is `spare`. */
const PADDING = { least: 2n ** 12n, most: 2n ** 20n, spare: 64n };
/** A larger request is a mistake that HIP is to refuse. */
const LARGEST_REQUEST = 2n ** 48n;
const SIGNAL_BYTES = 8n;

const PADDED_KINDS = ['device', 'pinned', 'managed'];
const HAS_FIXED_SIZE = /Pitch|3D/;
/** The host can write the fine-grained memory of hipExtMallocWithFlags unseen. */
const HAS_BITS = /^hipMalloc(Async|FromPoolAsync)?$/;

export interface AllocationOptions {
  /** For the padding of each process, and as much again for what it has freed. */
  readonly budget: number;
  readonly uninitialized: boolean;
  /** Delivers the kernels' findings, which are explained by the allocations as they are. */
  flushFindings(): void;
}

class Spending {
  padding = 0n;
  held = 0n;
  /** Freed blocks, oldest first, by who can free them without waiting for other work than the program's own free does. */
  readonly queues = new Map<string, Set<Block>>();
}

export function followAllocations(
  processes: Processes,
  findings: Findings,
  options: AllocationOptions,
): void {
  const budget = BigInt(options.budget);
  const spendings = new Map<CheckedProcess, Spending>();
  const spendingOf = (process: CheckedProcess): Spending => entryOf(spendings, process, () => new Spending());
  const hasBits = (operation: { function: string; captured: boolean }): boolean =>
    options.uninitialized && !operation.captured && HAS_BITS.test(operation.function);

  onAlloc({ before: true }, (request) => {
    const process = processes.current();
    const { size, kind, function: name } = request;
    process.requests.set(request.thread, 0n);
    const isSignal = name === 'hipExtMallocWithFlags' && size === SIGNAL_BYTES;
    if (!PADDED_KINDS.includes(kind) || HAS_FIXED_SIZE.test(name) || isSignal) return;
    if (size === 0n || size > LARGEST_REQUEST) return;
    const wanted = size < PADDING.least ? PADDING.least : size > PADDING.most ? PADDING.most : size;
    const padded = size + (spendingOf(process).padding + wanted <= budget ? wanted : PADDING.spare);
    const aligned = padded - (padded % BITS_ALIGNMENT);
    request.size = aligned + (hasBits(request) ? bytesOfBits(size) : 0n);
    process.requests.set(request.thread, size);
  });

  onAlloc((alloc) => {
    const process = processes.current();
    const { address, size, kind, device, thread } = alloc;
    const asked = process.requests.get(thread) || size;
    process.requests.delete(thread);
    const bits = asked < size && hasBits(alloc) ? address + size - bytesOfBits(asked) : undefined;
    const padding = (bits ?? address + size) - address - asked;
    const block: Block = {
      address,
      size,
      end: address + asked,
      kind,
      device,
      padding,
      bits,
      stack: alloc.stack,
    };
    if (kind === 'array') return void process.arrays.set(address, block);
    if (process.memory.allocationsIn(address, size).length > 0) options.flushFindings();
    clearBits(block);
    process.memory.add(block);
    spendingOf(process).padding += padding;
  });

  /** False if the program's free is to go ahead. */
  function hold(process: CheckedProcess, block: Block, free: Free): boolean {
    const spending = spendingOf(process);
    const release = (address: bigint): unknown => {
      if (free.function === 'hipFreeAsync') return hip.hipFreeAsync(address, free.stream);
      return block.kind === 'pinned' ? hip.hipHostFree(address) : hip.hipFree(address);
    };
    const queue = entryOf(spending.queues, `${free.function} ${block.kind} ${block.device}`, () => new Set());
    if (!PADDED_KINDS.includes(block.kind) || block.size > budget) return false;
    for (const oldest of queue) {
      if (spending.held + block.size <= budget) break;
      queue.delete(oldest);
      spending.held -= oldest.size;
      oldest.isHeld = false;
      release(oldest.address);
    }
    if (spending.held + block.size > budget) return false;
    spending.held += block.size;
    queue.add(block);
    return (block.isHeld = true);
  }

  onFree((free) => {
    const process = processes.current();
    const { address, allocation, stack } = free;
    if (process.arrays.delete(address)) return;
    const [block] = process.memory.allocationsIn(address);
    if (block?.address !== address || block.freed) {
      // Memory that hipx did not see made, such as a graph's, is for HIP to judge.
      if (allocation && !block) return;
      const kind = block?.address === address ? 'double-free' : 'invalid-free';
      findings.add({ kind, process, stack, function: free.function, address, block });
      return free.skip(INVALID_VALUE);
    }
    // A graph allocates it anew at each launch.
    if (free.captured) return void (block.needsNoFree = true);
    if (free.function === 'hipFreeAsync') free.waitAtMost(WAIT_LIMIT_MS);
    free.before(() => {
      const hasWaited = free.function !== 'hipFreeAsync' || isIdle(free.stream);
      options.flushFindings();
      if (block.freed) {
        findings.add({ kind: 'double-free', process, stack, function: free.function, address, block });
        return free.skip(INVALID_VALUE);
      }
      process.memory.free(block, stack, hasWaited);
      spendingOf(process).padding -= block.padding ?? 0n;
      if (hold(process, block, free)) free.skip();
    });
  });

  // The program is not to learn of its padding.
  onExit(['hipMemGetAddressRange', 'hipMemPtrGetInfo'], (args, { result }) => {
    const [address, size] = 'psize' in args ? [args.dptr, args.psize] : [args.ptr, args.size];
    const [block] = processes.current().memory.allocationsIn(address);
    if (Number(result) === 0 && block && !size.isNull && size.value === block.size)
      size.value = block.end - block.address;
  });

  // Another process may then write it.
  onExit('hipIpcGetMemHandle', ({ devPtr }) => {
    const { memory } = processes.current();
    for (const block of memory.allocationsIn(devPtr)) {
      memory.dropBits(block);
      block.idleBits = undefined;
    }
  });

  // A reset waits for the device anyway. Its kernels' findings need the allocations that it is about to free.
  onEnter('hipDeviceReset', () => {
    if (processes.current().hasLaunched) hip.hipDeviceSynchronize();
    options.flushFindings();
  });

  // Releases differ in what a reset frees.
  onExit('hipDeviceReset', () => {
    const process = processes.current();
    const spending = spendingOf(process);
    const isGone = ({ address }: Block): boolean => !deviceMemory.allocationAt(address);
    const device = { value: 0 };
    hip.hipGetDevice(device);
    for (const block of [...process.memory.live].filter((each) => each.device === device.value)) {
      if (isGone(block)) process.memory.forget(block);
      else block.needsNoFree = true;
    }
    for (const queue of spending.queues.values()) {
      for (const block of [...queue].filter(isGone)) {
        queue.delete(block);
        spending.held -= block.size;
        block.isHeld = false;
      }
    }
  });

  const buffers = new WeakMap<DeclaredBuffer, Block>();
  declaredBuffers.watch((buffer, isDeclared) => {
    const memory = processes.all.get(buffer.process)?.memory;
    const block = isDeclared ? memory?.declare(buffer, buffer.name) : buffers.get(buffer);
    if (block && isDeclared) buffers.set(buffer, block);
    else if (block) memory?.undeclare(block);
  });
}

export function addLeaks(processes: Processes, findings: Findings): void {
  for (const process of processes.all.values()) {
    const leaked = [...process.memory.live, ...process.arrays.values()].filter(
      (block) => block.kind !== 'registered' && block.kind !== 'imported' && !block.needsNoFree,
    );
    // A process that only allocates may have no GPU in use, and then nothing tells of its end.
    if (process.hasEndedWell || !process.hasLaunched)
      for (const block of leaked) findings.add({ kind: 'leak', process, block });
    else if (leaked.length > 0)
      findings.omissions.add(`leaks in process ${process.pid}, which did not run to its end`);
  }
}
