// Slices that overlap cannot share a track, so each name of a track may have several rows.

/** Work is recorded roughly in the order of its end: a copy may come before the kernels that it has waited for. */
const REMEMBERED_SLICES = 256;

class Row {
  /** The start and the end of each recent slice, in order. */
  private readonly bounds: number[] = [];
  /** The end of those that are forgotten. */
  private floor = -Infinity;

  add(start: number, end: number): boolean {
    const { bounds } = this;
    let at = bounds.length;
    // A slice that ended just as an earlier record began would seem to a viewer to end that one.
    while (at > 0 && (bounds[at - 2] as number) > end) at -= 2;
    if ((bounds[at - 1] ?? this.floor) > start) return false;
    bounds.splice(at, 0, start, end);
    if (bounds.length > 4 * REMEMBERED_SLICES)
      this.floor = bounds.splice(0, 2 * REMEMBERED_SLICES).at(-1) as number;
    return true;
  }
}

export class Rows {
  private readonly rows: Row[] = [];

  /** Takes the first row in which this time is free, and gives its index. */
  place(start: number, end: number): number {
    for (let index = 0; ; index++) if ((this.rows[index] ??= new Row()).add(start, end)) return index;
  }
}
