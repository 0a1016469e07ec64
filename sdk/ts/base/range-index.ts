// Finds ranges of addresses in a time that does not depend on how many there are. They may overlap.
import { entryOf } from './group.js';

export interface Range {
  readonly address: bigint;
  readonly size: bigint;
}

/** Each level holds ranges of up to 16 times the size of those below, in buckets of that size. */
const BITS_PER_LEVEL = 4;

const shiftFor = ({ size }: Range): bigint => BigInt(BITS_PER_LEVEL * size.toString(16).length);
const lastOf = ({ address, size }: Range): bigint => address + (size > 0n ? size - 1n : 0n);

export class RangeIndex<T extends Range> {
  private readonly levels = new Map<bigint, Map<bigint, Set<T>>>();

  add(range: T): void {
    const shift = shiftFor(range);
    const buckets = entryOf(this.levels, shift, () => new Map<bigint, Set<T>>());
    for (const address of [range.address, lastOf(range)])
      entryOf(buckets, address >> shift, () => new Set<T>()).add(range);
  }

  /** False if it was not there. */
  delete(range: T): boolean {
    const shift = shiftFor(range);
    const buckets = this.levels.get(shift);
    let wasThere = false;
    for (const key of [range.address >> shift, lastOf(range) >> shift]) {
      if (buckets?.get(key)?.delete(range)) wasThere = true;
      if (buckets?.get(key)?.size === 0) buckets.delete(key);
    }
    return wasThere;
  }

  /** In no particular order. */
  overlapping(address: bigint, size = 1n): T[] {
    const found = new Set<T>();
    const last = address + size - 1n;
    const collect = (bucket: Iterable<T> = []): void => {
      for (const range of bucket) if (range.address <= last && address <= lastOf(range)) found.add(range);
    };
    for (const [shift, buckets] of size > 0n ? this.levels : []) {
      const [from, to] = [address >> shift, last >> shift];
      if (to - from >= buckets.size) buckets.forEach((bucket) => collect(bucket));
      else for (let key = from; key <= to; key++) collect(buckets.get(key));
    }
    return [...found];
  }
}
