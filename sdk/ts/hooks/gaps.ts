import { GAP_KINDS } from '../api/enums.js';
import { addGap, type Gap, type GapKind, mergeGaps } from '../api/gap.js';
import { refuse } from '../api/scalars.js';
import { hasHost, host } from '../bridge/host.js';

const reported = new Map<string, Gap>();

/** Notes that a tool has missed something, for `gaps` and for the trace or recording. Nothing is printed. */
export function reportGap(kind: GapKind, reason: string, count = 1): void {
  if (!GAP_KINDS.includes(kind)) refuse('the kind', kind, `one of ${GAP_KINDS.join(', ')}`);
  if (typeof reason !== 'string' || reason === '') refuse('the reason', reason, 'some text');
  if (!Number.isSafeInteger(count) || count < 0) refuse('the count', count, 'a whole number', RangeError);
  if (count > 0) addGap(reported, { kind, reason, count });
}

/** All that has been missed so far, by hipx and by tools, in any process. `onFinish` finds the list whole. */
export function gaps(): Gap[] {
  const inProgram = (hasHost() ? host().addon.readGaps() : []).map((gap) => ({
    ...gap,
    kind: GAP_KINDS[gap.kind] ?? 'process',
  }));
  return mergeGaps([...inProgram, ...reported.values()]);
}
