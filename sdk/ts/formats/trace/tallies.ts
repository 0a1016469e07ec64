// Counts and times by name.
import { entryOf } from '../../base/group.js';

export class Tally {
  count = 0;
  total = 0;
  min = Infinity;
  max = 0;
  failed = 0;
  bytes = 0;
  /** How many are not in `bytes`, as their size is not known. */
  unsized = 0;
  /** Sums over the kernels. */
  readonly counters = new Map<string, number>();
  // Squares are taken about the first value, which keeps their difference accurate.
  private first = 0;
  private squares = 0;

  constructor(readonly name: string) {}

  add(duration: number): void {
    if (this.count++ === 0) this.first = duration;
    this.total += duration;
    this.squares += (duration - this.first) * (duration - this.first);
    if (duration < this.min) this.min = duration;
    if (duration > this.max) this.max = duration;
  }

  /** Takes in the times of another. */
  absorb(other: Tally): void {
    if (this.count === 0) this.first = other.first;
    const shift = other.first - this.first;
    this.squares += other.squares + shift * (2 * other.total - (other.first + this.first) * other.count);
    this.count += other.count;
    this.total += other.total;
    this.min = Math.min(this.min, other.min);
    this.max = Math.max(this.max, other.max);
  }

  /** The standard deviation of the sample. */
  deviation(): number {
    const shifted = this.total - this.first * this.count;
    return this.count < 2
      ? 0
      : Math.sqrt(Math.max(0, this.squares - shifted ** 2 / this.count) / (this.count - 1));
  }
}

export class Tallies {
  private readonly byName = new Map<string, Tally>();

  /** `key` is for things that may share a name. */
  of(name: string, key = name): Tally {
    return entryOf(this.byName, key, () => new Tally(name));
  }

  get size(): number {
    return this.byName.size;
  }

  has(key: string): boolean {
    return this.byName.has(key);
  }

  /** Longest first. */
  sorted(): Tally[] {
    return [...this.byName.values()].sort((a, b) => b.total - a.total || (a.name < b.name ? -1 : 1));
  }
}

export interface TallyRow {
  readonly name: string;
  readonly count: number;
  readonly totalNs: number;
  readonly averageNs: number;
  /** Of the total of all the rows. */
  readonly percent: number;
  readonly minNs: number;
  readonly maxNs: number;
  readonly stdDevNs: number;
}

/** Longest first. `more` gives further fields of a row. */
export function rowsOf<More>(tallies: Tallies, more: (tally: Tally) => More): (TallyRow & More)[] {
  const sorted = tallies.sorted();
  const all = sorted.reduce((sum, { total }) => sum + total, 0);
  return sorted.map((tally) => ({
    name: tally.name,
    count: tally.count,
    totalNs: tally.total,
    averageNs: tally.total / tally.count,
    percent: all > 0 ? (100 * tally.total) / all : 0,
    minNs: tally.min,
    maxNs: tally.max,
    stdDevNs: tally.deviation(),
    ...more(tally),
  }));
}
