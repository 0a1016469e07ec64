// Where in the two runs' memory a difference lies.
import { ELEMENT_TYPES } from '../../formats/recording/element-types.js';
import { differs, type Mismatch } from '../../formats/recording/memory/mismatch.js';
import { boundsOf, byteCount, type Copy, type Fill } from '../../formats/recording/model.js';
import { clipped, runOf, type Runs, union, without } from '../../formats/recording/runs.js';
import type { LoneFinding, MemoryFinding, TransferFinding } from './findings.js';
import { type RunName, RUNS } from './run.js';

/** From the first byte that differs to the last, or else all that an operation covers. */
export interface Extent {
  readonly run: RunName;
  readonly allocation: number;
  readonly start: number;
  readonly end: number;
  /** Every byte of it is meant. */
  readonly isDense: boolean;
}

function extentOf(mismatch: Mismatch, origin: number): Pick<Extent, 'start' | 'end' | 'isDense'> {
  const { size } = ELEMENT_TYPES[mismatch.type];
  const first = Math.min(mismatch.first?.index ?? Infinity, mismatch.firstChunkIndex ?? Infinity);
  const beyond = (mismatch.lastIndex ?? first) + 1;
  return {
    start: origin + first * size,
    end: origin + beyond * size,
    isDense: mismatch.count === beyond - first,
  };
}

/** In both runs. None if it does not differ. */
export function extentsIn({ allocations, origins }: MemoryFinding, mismatch: Mismatch | undefined): Extent[] {
  if (!differs(mismatch)) return [];
  return RUNS.map((run) => ({ run, allocation: allocations[run], ...extentOf(mismatch, origins[run]) }));
}

export function wholeAllocation(run: RunName, allocation: number): Extent {
  return { run, allocation, start: 0, end: Number.MAX_SAFE_INTEGER, isDense: false };
}

export function extentOfEnd(work: Copy | Fill, run: RunName, end: 'source' | 'destination'): Extent[] {
  const place = end === 'destination' ? work.destination : work.kind === 'copy' ? work.source : undefined;
  if (!place) return [];
  const [start, beyond] = boundsOf(work.extent, place);
  return [
    {
      run,
      allocation: place.allocation,
      start,
      end: beyond,
      isDense: beyond - start === byteCount(work.extent),
    },
  ];
}

/** What differs at one end of a copy or fill. */
export function extentsAt(finding: TransferFinding | LoneFinding, end: 'source' | 'destination'): Extent[] {
  if (finding.kind === 'lone')
    return finding.work.kind === 'launch' ? [] : extentOfEnd(finding.work, finding.run, end);
  const { settings, data } = finding;
  return RUNS.flatMap((run) => extentOfEnd(finding[run], run, end)).map((whole) =>
    whole.isDense && settings.length === 0 && differs(data)
      ? { ...whole, ...extentOf(data, whole.start) }
      : whole,
  );
}

export class Places {
  private readonly runs = new Map<string, Runs>();

  constructor(extents: readonly Extent[] = []) {
    this.add(extents);
  }

  add(extents: readonly Extent[]): void {
    for (const extent of extents) {
      if (!this.covers([extent])) this.change(extent, (runs, own) => union([runs, own]));
    }
  }

  remove(extents: readonly Extent[]): void {
    for (const extent of extents) if (this.overlaps([extent])) this.change(extent, without);
  }

  overlaps(extents: readonly Extent[]): boolean {
    return extents.some((extent) => this.within(extent).length > 0);
  }

  covers(extents: readonly Extent[]): boolean {
    return extents.every((extent) => {
      const [start, end] = this.within(extent);
      return start === extent.start && end === extent.end;
    });
  }

  private within({ run, allocation, start, end }: Extent): Runs {
    return clipped(this.runs.get(`${run}${allocation}`) ?? [], start, end);
  }

  private change({ run, allocation, start, end }: Extent, how: (runs: Runs, own: Runs) => Runs): void {
    this.runs.set(`${run}${allocation}`, how(this.runs.get(`${run}${allocation}`) ?? [], runOf(start, end)));
  }
}
