// How busy each process kept each GPU, and what its host was doing in the longest idle gaps.
import { countLeading, entryOf } from '../../base/group.js';
import type { Chunk } from '../../formats/container/chunk.js';
import { CHUNK_HEADER } from '../../formats/container/layout.js';
import type { Log } from '../../formats/container/reader.js';
import type { RecordedActivity } from '../../formats/trace/activity.js';
import { eventAt, type StoredEvent } from '../../formats/trace/decode.js';
import { logsOf } from '../../formats/trace/merge.js';
import { pausedTimeOf } from '../../formats/trace/pauses.js';
import type { Source } from '../../formats/trace/source.js';
import { Tallies } from '../../formats/trace/tallies.js';
import type { TracedProcess } from '../../formats/trace/types.js';
import { BusyTime, type IdleGap } from './busy-time.js';

const GAPS_LISTED = 5;
const CALLS_LISTED = 3;

/** The work that ended a gap. */
interface NextWork {
  readonly name: string;
  readonly thread: number;
  readonly range: string;
  /** In the manner of `time`. */
  readonly submittedAt: number;
}

export interface Idle {
  /** In nanoseconds since the start of the trace. */
  readonly startNs: number;
  readonly durationNs: number;
  readonly next: Omit<NextWork, 'submittedAt'>;
  /** For how much of the gap that work had been submitted already. */
  readonly submittedNs: number;
  /** The calls in which its thread spent most of the gap, and the time that it spent in none that was traced. */
  readonly calls: readonly { readonly name: string; readonly count: number; readonly totalNs: number }[];
  readonly outsideCallsNs: number;
}

export interface GpuUse extends Pick<TracedProcess, 'host' | 'rank' | 'pid'> {
  /** HIP's ordinal or -1, and the driver's number. */
  readonly device: number;
  readonly agentId: number;
  readonly busyNs: number;
  /** From the start of its first work to the end of its last. */
  readonly spanNs: number;
  /** The part of that in which tracing was paused and no traced work ran. It is neither busy nor idle. */
  readonly pausedNs: number;
  readonly isLowerBound: boolean;
  readonly idle: readonly Idle[];
}

function* eventsIn(source: Source, chunk: Chunk | undefined): Generator<StoredEvent> {
  for (let at: number = CHUNK_HEADER.bytes; chunk && at < chunk.end; at = chunk.after(at)) {
    const event = eventAt(source, chunk, at);
    if (event) yield event;
  }
}

/** A log's records are in the order of their ends, so only the chunks round the gap are read. */
function* eventsAround(source: Source, log: Log, start: number, end: number): Generator<StoredEvent> {
  const startsEarlier = (position: number): boolean => {
    const [event] = eventsIn(source, source.file.readChunk(position));
    return !event || event.time + event.duration < start;
  };
  const sealed = log.sealed.slice(Math.max(0, countLeading(log.sealed, startsEarlier) - 1));
  for (const chunk of source.file.chunksOf({ ...log, sealed }, true)) {
    for (const event of eventsIn(source, chunk)) {
      if (event.time > end && (event.kind !== 'call' || event.depth === 0)) return;
      yield event;
    }
  }
}

function explain(source: Source, { start, duration, label }: IdleGap<NextWork>): Idle {
  const { submittedAt, ...next } = label;
  const end = start + duration;
  const calls = new Tallies();
  for (const log of logsOf(source)) {
    for (const event of eventsAround(source, log, start, end)) {
      if (event.kind !== 'call' || event.thread !== next.thread || event.depth > 0) continue;
      const overlap = Math.min(end, event.time + event.duration) - Math.max(start, event.time);
      if (overlap > 0) calls.of(event.name).add(overlap);
    }
  }
  const all = calls.sorted().map(({ name, count, total }) => ({ name, count, totalNs: total }));
  return {
    ...{
      startNs: start,
      durationNs: duration,
      next,
      submittedNs: end - Math.max(start, Math.min(submittedAt, end)),
    },
    calls: all.slice(0, CALLS_LISTED),
    outsideCallsNs: all.reduce((rest, { totalNs }) => Math.max(0, rest - totalNs), duration),
  };
}

/** Those of one process. */
export class GpuTimelines {
  private readonly byAgent = new Map<number, { device: number; time: BusyTime<NextWork> }>();
  private readonly pausedIn: ReturnType<typeof pausedTimeOf>;

  constructor(private readonly source: Source) {
    this.pausedIn = pausedTimeOf(source);
  }

  add(work: RecordedActivity): void {
    if (work.onHost) return;
    const { time, duration, device } = work;
    const gpu = entryOf(this.byAgent, work.agentId, () => ({
      device,
      time: new BusyTime<NextWork>(GAPS_LISTED, undefined, this.pausedIn),
    }));
    gpu.time.add(time, time + duration, () => {
      const { name, thread, annotation } = work;
      return { name, thread, range: annotation, submittedAt: work.submittedTime() };
    });
  }

  finish(): GpuUse[] {
    const { source } = this;
    const { host, rank, pid } = source.process;
    const gpus = [...this.byAgent].sort(([a], [b]) => a - b);
    return gpus.map(([agentId, { device, time }]) => {
      const { busy, paused, first, last, isLowerBound, gaps } = time.settle();
      const idle = gaps.map((gap) => explain(source, gap));
      const times = { busyNs: busy, spanNs: last - first, pausedNs: paused };
      return { host, rank, pid, device, agentId, ...times, isLowerBound, idle };
    });
  }
}
