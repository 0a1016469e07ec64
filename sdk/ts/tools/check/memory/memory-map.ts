// What the checker knows of one process's memory, and which of it kernels may reach.
import { addTo, entryOf } from '../../../base/group.js';
import { type Range, RangeIndex } from '../../../base/range-index.js';
import type { CallStack, MemoryKind } from '../../../core.js';
import { RangeTable } from './range-table.js';

/** Freed allocations are remembered, to explain findings, until their addresses are used again or this many are newer. */
const MOST_FREED = 2 ** 16;
/** One access can run from a mapped piece into the next. */
const LARGEST_ACCESS = 64n;

/** An allocation, or a declared buffer. Its `size` also covers what the checker has added behind it. */
export interface Block extends Range {
  readonly kind: MemoryKind | 'declared';
  /** Of what the program may use. */
  readonly end: bigint;
  readonly device: number;
  readonly name?: string;
  readonly stack?: CallStack;
  readonly padding?: bigint;
  /** The address of a bit for each of its bytes, which is set once that has been written. */
  bits?: bigint | undefined;
  /** Where those lie while all of it counts as written, unless they can never be of use again. */
  idleBits?: bigint | undefined;
  freed?: { readonly stack?: CallStack };
  /** HIP has not been told of the free, so nothing else can have its addresses. */
  isHeld?: boolean;
  /** A graph frees it, or the program has reset its device. */
  needsNoFree?: boolean;
}

export class MemoryMap {
  readonly table = new RangeTable();
  readonly live = new Set<Block>();
  private readonly allocations = new RangeIndex<Block>();
  private readonly freed = new Set<Block>();
  private readonly declared = new RangeIndex<Block>();
  private readonly declaredIn = new Map<Block, Set<Block>>();
  /** What the runtime has for itself, code objects, and the parts of pools that are used without being declared. */
  private readonly other = new RangeIndex<Range>();
  /** By device: what would take memory from kernels that may still be running. */
  private readonly postponed = new Map<number, (() => void)[]>();

  /** Live or freed, with what the checker has added. */
  allocationsIn(address: bigint, size = 1n): Block[] {
    return this.allocations.overlapping(address, size);
  }

  declaredBuffersIn(address: bigint, size = 1n): Block[] {
    return this.declared.overlapping(address, size);
  }

  add(allocation: Block): void {
    for (const old of this.allocationsIn(allocation.address, allocation.size)) this.forget(old);
    this.removeOthersIn(allocation);
    this.allocations.add(allocation);
    this.live.add(allocation);
    this.publish(allocation);
  }

  /** Unless `isIdle`, kernels keep it until `applyPostponed`. */
  free(allocation: Block, stack: CallStack, isIdle: boolean): void {
    allocation.freed = { stack };
    this.live.delete(allocation);
    this.freed.add(allocation);
    if (isIdle) this.withdraw(allocation);
    else this.postpone(allocation, () => this.withdraw(allocation));
    for (const oldest of this.freed) {
      if (this.freed.size <= MOST_FREED) break;
      this.forget(oldest);
    }
  }

  forget(allocation: Block): void {
    if (this.live.delete(allocation)) this.withdraw(allocation);
    this.freed.delete(allocation);
    this.allocations.delete(allocation);
  }

  /** All of it counts as written from now on, which spares kernels the test. */
  dropBits(allocation: Block): void {
    if (allocation.bits !== undefined) this.swapBits(allocation);
  }

  /** Takes its bits into use again, with whatever they hold. False if it has none. */
  resumeBits(allocation: Block): boolean {
    if (allocation.idleBits === undefined) return false;
    this.swapBits(allocation);
    return true;
  }

  private swapBits(allocation: Block): void {
    [allocation.bits, allocation.idleBits] = [allocation.idleBits, allocation.bits];
    // A pool whose buffers have just been declared is still whole.
    if (this.table.has(allocation)) this.put(allocation, allocation);
    for (const buffer of this.declaredIn.get(allocation) ?? []) this.put(buffer, allocation);
  }

  /** False if it is known already. */
  addOther(range: Range): boolean {
    const { address, size } = range;
    const end = address + size;
    const covers = (known: Range): boolean => known.address <= address && end <= known.address + known.size;
    if (size === 0n || this.other.overlapping(address).some(covers)) return false;
    const overlapped = this.allocationsIn(address, size);
    if (overlapped.some(({ freed, isHeld }) => !freed || isHeld)) return false;
    for (const old of overlapped) this.forget(old);
    this.other.add(range);
    this.table.put(range, { start: address, end });
    return true;
  }

  removeOthersIn({ address, size }: Range): void {
    for (const range of this.other.overlapping(address, size)) this.removeOther(range);
  }

  removeOther(range: Range): void {
    this.other.delete(range);
    this.table.remove(range);
  }

  /** Nothing if it lies in no allocation. While a pool has any, kernels may reach only those. */
  declare({ address, size }: Range, name: string): Block | undefined {
    const pools = this.allocationsIn(address, size).filter(({ freed }) => !freed);
    const home = pools.find((pool) => pool.address <= address && address < pool.end);
    if (!home) return undefined;
    const end = pools.some((pool) => address + size <= pool.end) ? address + size : home.end;
    const buffer: Block = { kind: 'declared', address, size: end - address, end, name, device: home.device };
    for (const old of this.declaredBuffersIn(address, size)) if (old.freed) this.declared.delete(old);
    const gaps = this.other.overlapping(address, size);
    this.declared.add(buffer);
    entryOf(this.declaredIn, home, () => new Set()).add(buffer);
    this.put(buffer, home);
    if (this.table.has(home) || gaps.length > 0) {
      this.postpone(home, () => {
        for (const gap of gaps) this.removeOther(gap);
        this.publish(home);
      });
    }
    return buffer;
  }

  undeclare(buffer: Block): void {
    const [home] = this.allocationsIn(buffer.address);
    if (!home || !this.declaredIn.get(home)?.delete(buffer)) return;
    buffer.freed = {};
    this.postpone(home, () => {
      this.table.remove(buffer);
      this.publish(home);
    });
  }

  /** A pool may also hold what no tool has declared. A kernel that is given such an address may reach all around it. */
  allowUndeclared(address: bigint): void {
    const [home] = this.allocationsIn(address);
    if (!home || !this.declaredIn.get(home)?.size || address >= home.end) return;
    if (this.declaredBuffersIn(address).length + this.other.overlapping(address).length > 0) return;
    let [start, end] = [home.address, home.end];
    for (const buffer of this.declaredBuffersIn(home.address, home.size)) {
      // A pointer to the end of a buffer only marks that.
      if (buffer.end === address) return;
      if (buffer.end < address && buffer.end > start) start = buffer.end;
      if (buffer.address > address && buffer.address < end) end = buffer.address;
    }
    const gap = { address: start, size: end - start };
    this.other.add(gap);
    this.table.put(gap, { start, end, written: writtenOf(home), isDeclared: true });
  }

  hasPostponed(device: number): boolean {
    return this.postponed.has(device);
  }

  /** Call it when none of the device's kernels is running. */
  applyPostponed(device: number): void {
    for (const change of this.postponed.get(device) ?? []) change();
    this.postponed.delete(device);
  }

  private postpone({ device }: Block, change: () => void): void {
    addTo(this.postponed, device, change);
  }

  private publish(allocation: Block): void {
    if (!this.live.has(allocation)) return;
    if (this.declaredIn.get(allocation)?.size) return this.table.remove(allocation);
    this.dropBuffersOf(allocation);
    if (!this.table.has(allocation)) this.put(allocation, allocation);
    this.rejoinPieceBefore(allocation);
  }

  private withdraw(allocation: Block): void {
    this.table.remove(allocation);
    this.dropBuffersOf(allocation);
    this.rejoinPieceBefore(allocation);
  }

  private dropBuffersOf(pool: Block): void {
    if (!this.declaredIn.delete(pool)) return;
    this.removeOthersIn(pool);
    for (const buffer of this.declaredBuffersIn(pool.address, pool.size)) {
      this.declared.delete(buffer);
      this.table.remove(buffer);
    }
  }

  private mappedPieceAt(address: bigint): Block | undefined {
    return this.allocationsIn(address).find((piece) => piece.kind === 'mapped' && this.live.has(piece));
  }

  private rejoinPieceBefore({ kind, address }: Block): void {
    const before = kind === 'mapped' ? this.mappedPieceAt(address - 1n) : undefined;
    if (before && this.table.has(before)) this.put(before, before);
  }

  private put(block: Block, home: Block): void {
    const continues = block.kind === 'mapped' && this.mappedPieceAt(block.end);
    this.table.put(block, {
      start: block.address,
      end: block.end + (continues ? LARGEST_ACCESS : 0n),
      written: writtenOf(home),
      isDeclared: block.kind === 'declared',
    });
  }
}

function writtenOf({ address, bits }: Block): bigint | undefined {
  return bits === undefined ? undefined : bits - address / 8n;
}
