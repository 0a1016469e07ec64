// What hipx missed, in a running program and in the files that it stores.
import type { GAP_KIND } from './abi-enums.js';

export type GapKind = keyof typeof GAP_KIND;

export interface Gap {
  /**
   * What is lacking: a whole process; some calls; records or counters of device work; the description of a
   * launch, copy, fill or allocation; or runs of hooks. A file from a later hipx may have other kinds.
   */
  readonly kind: GapKind;
  /** In words for the user. */
  readonly reason: string;
  /** How often it happened. */
  readonly count: number;
}

/** How the reason starts of a gap that `onInstrument` also tells its hooks about. */
export const WITHOUT_PROBES = 'a kernel ran without its probes';

/** Adds up those of one kind and reason. */
export function addGap(merged: Map<string, Gap>, { kind, reason, count }: Gap): void {
  const key = `${kind} ${reason}`;
  merged.set(key, { kind, reason, count: count + (merged.get(key)?.count ?? 0) });
}

export function mergeGaps(gaps: Iterable<Gap>): Gap[] {
  const merged = new Map<string, Gap>();
  for (const gap of gaps) addGap(merged, gap);
  return [...merged.values()];
}

export function gapText({ reason, count }: Gap): string {
  return count > 1 ? `${reason} (${count} times)` : reason;
}
