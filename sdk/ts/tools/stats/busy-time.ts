// How long anything was running, from intervals that come nearly in the order of their ends.

export interface Interval<Label> {
  readonly start: number;
  end: number;
  /** Of the work that started it. */
  readonly label: Label;
}

export interface IdleGap<Label> {
  readonly start: number;
  readonly duration: number;
  /** Of the work that ended it. */
  readonly label: Label;
}

export class BusyTime<Label> {
  busy = 0;
  /** Of the time between busy stretches. */
  paused = 0;
  first = Infinity;
  last = -Infinity;
  /** Longest first. */
  readonly gaps: IdleGap<Label>[] = [];
  /** Some work began before all that was still held, so its early part counts as idle. */
  isLowerBound = false;
  /** In order, and apart from each other. */
  private readonly held: Interval<Label>[] = [];

  constructor(
    private readonly gapCount: number,
    private readonly mostHeld = 100_000,
    /** Work may have run unseen in a gap that has a pause in it, so such a gap is not listed. */
    private readonly pausedIn: (start: number, end: number) => number = () => 0,
  ) {}

  /** `label` is asked for only if the work starts a busy stretch. */
  add(start: number, end: number, label: () => Label): void {
    const { held } = this;
    this.isLowerBound ||= start < this.last;
    const from = Math.max(start, this.last);
    if (end < from) return;
    let after = held.length;
    while (after > 0 && (held[after - 1] as Interval<Label>).start > end) after--;
    let at = after;
    while (at > 0 && (held[at - 1] as Interval<Label>).end >= from) at--;
    const earliest = at < after ? held[at] : undefined;
    const joined = earliest && earliest.start <= from ? earliest : { start: from, end, label: label() };
    joined.end = Math.max(end, at < after ? (held[after - 1]?.end ?? end) : end);
    held.splice(at, after - at, joined);
    if (held.length > this.mostHeld) this.settle(this.mostHeld >> 1);
  }

  /** Counts the oldest stretches for good: by default, all. */
  settle(count = this.held.length): this {
    for (const { start, end, label } of this.held.splice(0, count)) {
      const duration = start - this.last;
      const shortest = this.gaps.length < this.gapCount ? 0 : (this.gaps.at(-1)?.duration ?? 0);
      const paused = duration < Infinity ? this.pausedIn(this.last, start) : 0;
      this.paused += paused;
      if (duration > shortest && duration < Infinity && paused === 0) {
        this.gaps.push({ start: this.last, duration, label });
        this.gaps.sort((a, b) => b.duration - a.duration).splice(this.gapCount);
      }
      this.busy += end - start;
      this.first = Math.min(this.first, start);
      this.last = end;
    }
    return this;
  }
}
