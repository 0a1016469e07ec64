// The ranges that kernels may reach, as a hash table that each GPU has a copy of. A range is entered for each granule
// that it touches, so a look-up costs the same however many there are. Kernels read the table while it changes: an entry
// is only ever filled or emptied where it lies, and a chain grows at its end.
import { entryOf } from '../../../base/group.js';
import { type Device, deviceMemory, withoutOtherHooks } from '../../../core.js';

const COARSE = { first: 1, heads: 2 ** 15, shift: 21 };
const FINE = { first: COARSE.first + COARSE.heads, heads: 2 ** 19, shift: 12 };
export const TABLE = { coarse: COARSE, fine: FINE } as const;

const LEAST_COARSE_BYTES = 2n ** 18n;
const ENTRIES = 2 ** 20;
/** As `struct Range` in probes/accesses.ts. Entry 0 ends each chain, and has an end once the table is full. */
const [START, END, WRITTEN, NEXT, WORDS] = [0, 1, 2, 3, 4];
const DECLARED = 1n << 63n;
/** Changes that lie closer together than this go to the GPU in one copy. */
const PAGE_ENTRIES = 256;

export interface ValidRange {
  readonly start: bigint;
  readonly end: bigint;
  /** Where the bit of address 0 would be, if there is one for each byte that has been written. */
  readonly written?: bigint | undefined;
  readonly isDeclared?: boolean;
}

export class RangeTable {
  readonly words = new BigUint64Array(WORDS * ENTRIES);
  private readonly entriesOf = new Map<object, number[]>();
  private firstUnused = FINE.first + FINE.heads;
  private readonly usedPages = new Set<number>();
  /** By the GPU's index. */
  private readonly copies = new Map<number, { address: bigint; stalePages: Set<number> }>();

  /** From then on, kernels let pass what they do not find. */
  get isFull(): boolean {
    return this.words[END] !== 0n;
  }

  /** Takes the place of what `owner` had. */
  put(owner: object, { start, end, written = 0n, isDeclared = false }: ValidRange): void {
    this.remove(owner);
    if (end <= start) return;
    const { first, heads, shift } = end - start < LEAST_COARSE_BYTES ? FINE : COARSE;
    const [from, last] = [Number(start >> BigInt(shift)), Number((end - 1n) >> BigInt(shift))];
    const entries = [];
    for (let granule = from; granule <= Math.min(last, from + heads - 1); granule++) {
      const entry = this.emptyEntryFrom(first + (granule % heads));
      if (entry === 0) return this.set(0, END, 1n);
      this.set(entry, START, isDeclared ? start | DECLARED : start);
      this.set(entry, END, end);
      this.set(entry, WRITTEN, written);
      entries.push(entry);
    }
    this.entriesOf.set(owner, entries);
  }

  has(owner: object): boolean {
    return this.entriesOf.has(owner);
  }

  remove(owner: object): void {
    for (const entry of this.entriesOf.get(owner) ?? []) this.set(entry, END, 0n);
    this.entriesOf.delete(owner);
  }

  addressOn(device: Device): bigint {
    const make = (): { address: bigint; stalePages: Set<number> } => ({
      address: device.alloc(this.words.byteLength),
      stalePages: new Set(this.usedPages),
    });
    return withoutOtherHooks(() => entryOf(this.copies, device.index, make).address);
  }

  forget(device: Device): void {
    this.copies.delete(device.index);
  }

  /** No other hook runs meanwhile, since an older copy of a page could overtake a newer one. */
  upload(): void {
    const pageWords = WORDS * PAGE_ENTRIES;
    for (const { address, stalePages } of this.copies.values()) {
      const pages = [...stalePages].sort((a, b) => a - b);
      for (const first of pages.filter((page) => !stalePages.has(page - 1))) {
        let end = first;
        while (stalePages.delete(end)) end++;
        const words = this.words.subarray(first * pageWords, end * pageWords);
        withoutOtherHooks(() => deviceMemory.write(address + BigInt(words.byteOffset), words));
      }
    }
  }

  /** 0 if there is none. */
  private emptyEntryFrom(head: number): number {
    let entry = head;
    while (this.words[WORDS * entry + END] !== 0n) {
      if (this.words[WORDS * entry + NEXT] === 0n) {
        if (this.firstUnused === ENTRIES) return 0;
        this.set(entry, NEXT, BigInt(this.firstUnused++));
      }
      entry = Number(this.words[WORDS * entry + NEXT]);
    }
    return entry;
  }

  private set(entry: number, field: number, value: bigint): void {
    this.words[WORDS * entry + field] = BigInt.asUintN(64, value);
    const page = Math.floor(entry / PAGE_ENTRIES);
    this.usedPages.add(page);
    for (const { stalePages } of this.copies.values()) stalePages.add(page);
  }
}
