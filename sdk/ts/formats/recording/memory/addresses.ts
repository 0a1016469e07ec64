// Recognises words that differ only because the two runs were given other addresses.
import { countLeading, entryOf } from '../../../base/group.js';
import type { Operation } from '../model.js';

const WORD_BYTES = 8;
const HIGH_UNIT = 2 ** 32;
/** Where Linux puts position-independent programs, their heaps, libraries and stacks. */
const HOST_HIGH_WORDS = [0x5500, 0x7fff] as const;
const HOST_ALIGNMENT = 16;
const MAX_CANDIDATES = 64;

/** Allocations that had the same address and size, one after another. */
interface Range {
  readonly address: number;
  readonly end: number;
  /** What places in it count from: for mapped memory, the start of its reservation. */
  readonly origin: number;
  readonly ids: number[];
  /** The greatest end of this range and all before it. */
  reach: number;
}

class AddressSpace {
  private readonly ranges: Range[];

  constructor(operations: readonly Operation[]) {
    const ranges = new Map<string, Range>();
    for (const { id, address, size, reservation } of operations.filter((each) => each.kind === 'alloc')) {
      const make = (): Range => ({
        address,
        end: address + size,
        origin: reservation ?? address,
        ids: [],
        reach: 0,
      });
      entryOf(ranges, `${address}+${size}`, make).ids.push(id);
    }
    this.ranges = [...ranges.values()].sort((a, b) => a.address - b.address);
    let reach = 0;
    for (const range of this.ranges) range.reach = reach = Math.max(reach, range.end);
  }

  /** The least and the greatest upper half that an address in it can have. */
  highWords(): [number, number] {
    const [first, last] = [this.ranges[0]?.address ?? Infinity, this.ranges.at(-1)?.reach ?? 0];
    return [Math.floor(first / HIGH_UNIT), Math.floor(last / HIGH_UNIT)];
  }

  /** Freed ones count, since memory keeps stale pointers. So does the address just past an end. */
  holding(address: number): Range[] {
    const below = countLeading(this.ranges, (range) => range.address <= address);
    const found: Range[] = [];
    for (let index = below - 1; index >= 0 && found.length < MAX_CANDIDATES; index--) {
      const range = this.ranges[index] as Range;
      if (range.reach < address) break;
      if (range.end >= address) found.push(range);
    }
    return found;
  }
}

function addressAt(view: DataView, at: number): number {
  return view.getUint32(at + 4, true) * HIGH_UNIT + view.getUint32(at, true);
}

function looksLikeHostAddress(address: number): boolean {
  return address >= HOST_HIGH_WORDS[0] * HIGH_UNIT && address < (HOST_HIGH_WORDS[1] + 1) * HIGH_UNIT;
}

export class Addresses {
  /** The least and the greatest upper half that an address of A's can have. */
  readonly highWords: readonly [number, number];
  private readonly a: AddressSpace;
  private readonly b: AddressSpace;
  private readonly partners = new Map<number, Set<number>>();
  private readonly partnered = new Set<number>();

  /** `partners` are allocations of A and of B that corresponding operations have used. */
  constructor(
    a: readonly Operation[],
    b: readonly Operation[],
    partners: Iterable<readonly [number, number]>,
  ) {
    this.a = new AddressSpace(a);
    this.b = new AddressSpace(b);
    const [lowest, highest] = this.a.highWords();
    this.highWords = [Math.min(lowest, HOST_HIGH_WORDS[0]), Math.max(highest, HOST_HIGH_WORDS[1])];
    for (const [left, right] of partners) {
      entryOf(this.partners, left, () => new Set<number>()).add(right);
      this.partnered.add(right);
    }
  }

  /**
   * Gives `b` the words of `a` wherever both point to the same place. Words start at `phase`. In memory that is
   * not known to hold numbers, two addresses that lie outside every allocation count as the same too.
   */
  equalize(a: DataView, b: DataView, phase: number, length: number, mayHoldHostAddresses: boolean): void {
    const [lowest, highest] = this.highWords;
    for (let at = phase; at + WORD_BYTES <= length; at += WORD_BYTES) {
      const high = a.getInt32(at + 4, true);
      if (high > highest || high < lowest) continue;
      const left = addressAt(a, at);
      const right = addressAt(b, at);
      if (left === right || !this.isSamePlace(left, right, mayHoldHostAddresses)) continue;
      b.setInt32(at, a.getInt32(at, true), true);
      b.setInt32(at + 4, high, true);
    }
  }

  private isSamePlace(a: number, b: number, mayBeOnHost: boolean): boolean {
    const [inA, inB] = [this.a.holding(a), this.b.holding(b)];
    if (inA.length + inB.length === 0) {
      return (
        mayBeOnHost && looksLikeHostAddress(a) && looksLikeHostAddress(b) && (a - b) % HOST_ALIGNMENT === 0
      );
    }
    return inA.some((left) =>
      inB.some((right) => a - left.origin === b - right.origin && this.mayCorrespond(left, right)),
    );
  }

  private mayCorrespond(a: Range, b: Range): boolean {
    // An address that was handed out again and again says little about which allocation is meant.
    if (a.ids.length > 1 || b.ids.length > 1) return true;
    const [left, right] = [a.ids[0] as number, b.ids[0] as number];
    return this.partners.get(left)?.has(right) ?? !this.partnered.has(right);
  }
}
