// Finds the kernels that were submitted, and have no record of their end.
import { entryOf } from '../../base/group.js';
import type { Chunk } from '../container/chunk.js';
import { CHUNK_HEADER, RecordKind } from '../container/layout.js';
import { isWholeActivity, RecordedActivity } from './activity.js';
import { callsInFlight, eventAt } from './decode.js';
import { logsOf } from './merge.js';
import { ACTIVITY, HEAD } from './record-layout.js';
import type { Source } from './source.js';
import type { TraceCall, TracedFault, UnfinishedKernel } from './types.js';

/** More than any GPU's queues hold. */
const MOST_HELD = 1 << 17;
const IDS_PER_PAGE = 1 << 16;

/** Exact up to 2 ** 53, and quicker than a bigint. */
const numberAt = ({ view }: Chunk, at: number): number =>
  view.getUint32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);

/** Those of one process. A kernel's end is in another log than its submission, so either may be read first. */
export class Submissions {
  /** A bit for each dispatch id. */
  private readonly ended = new Map<number, Uint8Array>();
  private readonly open = new Map<number, RecordedActivity>();
  /** By id. A graph's launch has many kernels. */
  private readonly launches = new Map<number, { open: number; call?: TraceCall }>();

  constructor(private readonly source: Source) {}

  /** Takes any record. */
  noteEnd(chunk: Chunk, at: number): void {
    if (chunk.kindAt(at) !== RecordKind.Activity || chunk.sizeAt(at) < ACTIVITY.bytes) return;
    const id = numberAt(chunk, at + ACTIVITY.dispatchId);
    const page = entryOf(this.ended, Math.floor(id / IDS_PER_PAGE), () => new Uint8Array(IDS_PER_PAGE / 8));
    page[(id % IDS_PER_PAGE) >> 3] = (page[(id % IDS_PER_PAGE) >> 3] ?? 0) | (1 << (id % 8));
    if (!this.open.delete(id)) return;
    const callId = numberAt(chunk, at + HEAD.id);
    const launch = this.launches.get(callId);
    if (launch && --launch.open === 0) this.launches.delete(callId);
  }

  /** Takes any record, whose chunk must stay as it is. A launch's comes after those of its kernels. */
  noteStart(chunk: Chunk, at: number): void {
    const [kind, size] = [chunk.kindAt(at), chunk.sizeAt(at)];
    if (kind === RecordKind.Call && size >= HEAD.bytes && this.launches.size > 0) {
      const launch = this.launches.get(numberAt(chunk, at + HEAD.id));
      if (launch) launch.call = eventAt(this.source, chunk, at) as TraceCall | undefined;
    }
    if (kind !== RecordKind.Submission || !isWholeActivity(chunk, at, size) || this.open.size >= MOST_HELD)
      return;
    const id = numberAt(chunk, at + ACTIVITY.dispatchId);
    const byte = this.ended.get(Math.floor(id / IDS_PER_PAGE))?.[(id % IDS_PER_PAGE) >> 3] ?? 0;
    if (byte & (1 << (id % 8))) return;
    this.open.set(id, new RecordedActivity(this.source, chunk, at, 'kernel'));
    entryOf(this.launches, numberAt(chunk, at + HEAD.id), () => ({ open: 0 })).open++;
  }

  unfinished(): UnfinishedKernel[] {
    if (this.open.size === 0) return [];
    const inFlight = logsOf(this.source).flatMap((log) => callsInFlight(this.source, log, 0));
    const queues = new Set<bigint>();
    const inOrder = [...this.open]
      .sort(([a], [b]) => a - b)
      .map(([, kernel]) => ({
        kernel,
        call:
          this.launches.get(Number(kernel.callId))?.call ??
          inFlight.find(({ callId }) => callId === kernel.callId),
        isFirst: queues.size < queues.add(kernel.queueId).size,
      }));
    return inOrder.sort((a, b) => Number(b.isFirst) - Number(a.isFirst));
  }
}

export function unfinishedKernelsOf(source: Source): UnfinishedKernel[] {
  if (source.process.finished && source.process.missing === 0) return [];
  const submissions = new Submissions(source);
  const read = (isTransient: boolean, note: (chunk: Chunk, at: number) => void): void => {
    for (const log of logsOf(source)) {
      for (const chunk of source.file.chunksOf(log, isTransient)) {
        for (let at: number = CHUNK_HEADER.bytes; at < chunk.end; at = chunk.after(at)) note(chunk, at);
      }
    }
  };
  // A process that still runs adds to the file. The ends that come meanwhile are taken in the second pass.
  read(true, (chunk, at) => submissions.noteEnd(chunk, at));
  read(false, (chunk, at) => {
    submissions.noteEnd(chunk, at);
    submissions.noteStart(chunk, at);
  });
  return submissions.unfinished();
}

export function faultsOf({ faults, process }: Source): TracedFault[] {
  return faults.map((fault) => ({ process, ...fault }));
}
