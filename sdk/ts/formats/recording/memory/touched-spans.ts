// Narrows the comparison of a kernel's memory to what it read, or to what it wrote.
import type { Content, ContentSource, Effect } from '../model.js';
import { intersection, runOf, type Runs, shifted, union } from '../runs.js';
import { layersOf, Sparse } from '../sparse.js';

/** One run's memory around a kernel. At least one of the two runs knows what was `touched`. */
export interface Saved extends Pick<Effect, 'touched'> {
  readonly before: Content;
  readonly after: Content;
  /** Where element 0 is. */
  readonly origin: number;
  readonly source: ContentSource;
}

export interface Narrowed {
  readonly a: Content;
  readonly b: Content;
  /** From the origins. */
  readonly runs: Runs;
  readonly isStoredOtherwise: boolean;
}

/**
 * Inputs are compared where both runs read them, and outputs where either wrote them. `runs` count from the origins.
 * Nothing, if the hashes show that they are equal.
 */
export function narrowed(moment: 'before' | 'after', a: Saved, b: Saved, runs: Runs): Narrowed | undefined {
  const [start = 0, end = 0] = [runs[0], runs.at(-1)];
  const ownOf = (side: Saved): Content =>
    side.touched?.[moment === 'before' ? 'read' : 'written'] ?? side[moment];
  const areAlike = (withData: boolean): boolean => {
    const [left, right] = [a, b].map((side) => {
      const [own, { origin }] = [ownOf(side), side];
      return own instanceof Sparse && own.describe(origin + start, origin + end, origin, withData);
    });
    return left === right;
  };
  if (areAlike(true)) return undefined;

  const [inA, inB] = [a, b].map((side) => {
    const [own, { origin }] = [ownOf(side), side];
    const all = own instanceof Sparse ? own.runs(origin + start, origin + end) : runOf(0, own.size);
    return shifted(all, -origin);
  }) as [Runs, Runs];
  const isStoredOtherwise = !areAlike(false);
  if (moment === 'before' || !isStoredOtherwise)
    return { a: ownOf(a), b: ownOf(b), runs: intersection(runs, intersection(inA, inB)), isStoredOtherwise };

  // Where a run did not write, it left the memory as it was. Only the other run has recorded what that was.
  const filledIn = (side: Saved, other: Saved): Content => {
    if (!side.touched) return side.after;
    const below = layersOf(other.before, other.source, side.origin - other.origin);
    return new Sparse(Math.max(side.after.size, side.origin + end), [
      ...below,
      ...side.touched.written.layers,
    ]);
  };
  return {
    a: filledIn(a, b),
    b: filledIn(b, a),
    runs: intersection(runs, union([inA, inB])),
    isStoredOtherwise,
  };
}
