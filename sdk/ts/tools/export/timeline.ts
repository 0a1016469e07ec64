// Lays a trace out on tracks, for both of the timeline formats.
import { basename } from 'node:path';

import { entryOf } from '../../base/group.js';
import { formatAddress } from '../../api/storage.js';
import type { TraceActivity, TraceAllocation, TracedProcess, TraceMarker } from '../../core.js';
import type { RecordedActivity } from '../../formats/trace/activity.js';
import type { RecordedCall } from '../../formats/trace/events.js';
import { mergedEvents } from '../../formats/trace/merge.js';
import { kernelText, passedArgumentsText, dimensionsText } from '../../formats/trace/value-text.js';
import { CallMemo } from './call-memo.js';
import { processText } from './lines.js';
import { addEvent, byProcess, type Conventions, type ExportJob, threadNamesIn } from './exporter.js';
import { Rows } from './rows.js';
import { StreamNumbers } from './stream-numbers.js';

/** Above any id that Linux gives. */
const FIRST_MADE_UP_ID = 1 << 23;

export interface Track {
  /** Unique in the timeline. */
  readonly id: number;
  readonly kind: 'thread' | 'other' | 'counter';
  readonly name: string;
  readonly pid: number;
  /** Made up unless it is a thread. */
  readonly tid: number;
}

export type Details = Record<string, string | number | boolean>;

/** What many slices may have in common. */
export interface Label {
  readonly name: string;
  readonly category: string;
  readonly details: Details;
  readonly isInstant?: boolean;
}

export interface Slice {
  readonly track: Track;
  /** As the writer encoded it. */
  readonly label: Uint8Array;
  readonly time: number;
  /** Undefined for an instant. */
  readonly duration: number | undefined;
  /** The id of its call, or of the one that submitted it. Markers have none. */
  readonly correlationId: number | undefined;
  /** It is a call that may submit device work. */
  readonly submits: boolean;
  /** For device work: where its arrow starts. */
  readonly cause: { readonly track: Track; readonly time: number } | undefined;
}

export interface TimelineWriter {
  process(pid: number, name: string): void;
  track(track: Track): void;
  encode(label: Label): Uint8Array;
  slice(slice: Slice): void;
  counter(track: Track, time: number, value: number): void;
}

function callDetails(call: RecordedCall): Details {
  const { kernel, stack } = call;
  const details: Details = {
    ...(kernel && { kernel: kernelText(kernel) }),
    ...(stack && { stack: stack.toString() }),
  };
  call.eachArgumentText((name, text) => (details[name] = text));
  if (call.unfinished) details.unfinished = true;
  else details['return'] = call.resultText();
  return details;
}

function activityDetails(work: TraceActivity): Details {
  const { annotation, bytes, direction, lds, scratch, libraryCall, args } = work;
  return {
    ...(work.kind === 'kernel'
      ? { grid: dimensionsText(work.grid), block: dimensionsText(work.block), lds, scratch }
      : { function: work.name }),
    ...(args?.length && { arguments: passedArgumentsText(args, false) }),
    ...(direction && { direction }),
    ...(bytes !== undefined && { bytes: Number(bytes) }),
    device: work.device,
    stream: formatAddress(work.stream),
    ...(work.streamId !== 0n && { stream_id: Number(work.streamId) }),
    thread: work.thread,
    ...(annotation && { annotation }),
    ...(libraryCall && {
      library_call: libraryCall.name,
      library_call_shape: libraryCall.shape,
      library_call_id: Number(libraryCall.id),
    }),
    ...(work.corrected && { corrected: true }),
    ...work.counters,
  };
}

class ProcessTimeline {
  private readonly tracks = new Map<string | number, Track>();
  private readonly rows = new Map<string, Rows>();
  private readonly streams = new StreamNumbers();
  private readonly allocated = new Map<string, number>();
  private readonly calls = new CallMemo((call) => ({
    track: this.threadTrack(call.thread),
    label: this.writer.encode({ name: call.name, category: call.domain, details: callDetails(call) }),
    submits: call.meaning === 'launch' || call.meaning === 'copy' || call.meaning === 'fill',
  }));

  constructor(
    private readonly writer: TimelineWriter,
    private readonly pid: number,
    private readonly newId: () => number,
    private readonly conventions: Conventions,
    private readonly threadNames: ReadonlyMap<number, string>,
  ) {}

  addCall(call: RecordedCall): void {
    const { track, label, submits } = this.calls.of(call);
    const { time, duration } = call;
    const correlationId = call.callNumber();
    this.writer.slice({ track, label, time, duration, correlationId, submits, cause: undefined });
  }

  addMarker({ kind, name, time, duration, thread, nested, unfinished }: TraceMarker): void {
    const track = nested ? this.threadTrack(thread) : this.freeRow('ROCTx ranges', time, duration);
    const details: Details = unfinished ? { unfinished } : {};
    const isInstant = kind === 'mark';
    this.writer.slice({
      track,
      label: this.writer.encode({ name, category: 'roctx', details, isInstant }),
      time,
      duration: isInstant ? undefined : duration,
      correlationId: undefined,
      submits: false,
      cause: undefined,
    });
  }

  addActivity(work: RecordedActivity): void {
    const { kind, time, duration, device } = work;
    const place = `${device < 0 ? `Agent ${work.agentId}` : `GPU ${device}`} ${this.sequenceOf(work)}`;
    const name =
      kind === 'kernel' ? this.conventions.kernelName(work) : `${kind} ${work.direction ?? ''}`.trimEnd();
    const cause = work.isCallTraced()
      ? { track: this.threadTrack(work.thread), time: work.submittedTime() }
      : undefined;
    const track = this.freeRow(place, time, duration);
    const label = this.writer.encode({ name, category: kind, details: activityDetails(work) });
    this.writer.slice({
      track,
      label,
      time,
      duration,
      correlationId: work.callNumber(),
      submits: false,
      cause,
    });
  }

  private sequenceOf(work: RecordedActivity): string {
    if (work.streamId !== 0n || !work.hasStreamId()) return `stream ${this.streams.of(work)}`;
    return work.queueId === 0n ? 'copy engine' : `queue ${work.queueId}`;
  }

  addAllocation({ kind, memoryKind, device, size, time, duration }: TraceAllocation): void {
    if (memoryKind === 'unknown') return;
    const name =
      memoryKind === 'pinned' || memoryKind === 'registered' ? 'Pinned host bytes' : `GPU ${device} bytes`;
    const total = Math.max(0, (this.allocated.get(name) ?? 0) + (kind === 'alloc' ? 1 : -1) * Number(size));
    this.allocated.set(name, total);
    this.writer.counter(this.trackFor(name, 'counter', name), time + duration, total);
  }

  private threadTrack(thread: number): Track {
    return (
      this.tracks.get(thread) ??
      this.trackFor(thread, 'thread', this.threadNames.get(thread) ?? `Thread ${thread}`)
    );
  }

  private freeRow(name: string, time: number, duration: number): Track {
    const row = entryOf(this.rows, name, () => new Rows()).place(time, time + duration);
    const title = row === 0 ? name : `${name} (${row + 1})`;
    return this.trackFor(title, 'other', title);
  }

  private trackFor(key: string | number, kind: Track['kind'], name: string): Track {
    const known = this.tracks.get(key);
    if (known) return known;
    const id = this.newId();
    const track = { id, kind, name, pid: this.pid, tid: typeof key === 'number' ? key : id };
    this.tracks.set(key, track);
    this.writer.track(track);
    return track;
  }
}

function titleOf(process: TracedProcess, hasGaps: boolean): string {
  const notes = [
    processText(process),
    process.virtualGpu && 'virtual GPU',
    (hasGaps || !process.finished || process.dropped + process.missing > 0) && 'incomplete',
  ];
  return `${basename(process.command[0] ?? '')} (${notes.filter(Boolean).join(', ')})`;
}

export function writeTimeline({ trace, reading, conventions }: ExportJob, writer: TimelineWriter): void {
  let nextId = FIRST_MADE_UP_ID;
  const newId = (): number => nextId++;
  const usedPids = new Set<number>();
  for (const sources of byProcess(trace)) {
    const { process } = sources[0];
    // Two hosts may have the same.
    const pid = usedPids.has(process.pid) ? newId() : process.pid;
    usedPids.add(pid);
    writer.process(pid, titleOf(process, trace.gaps.length > 0));
    const timeline = new ProcessTimeline(writer, pid, newId, conventions, threadNamesIn(sources));
    for (const event of mergedEvents(sources, reading)) addEvent(timeline, event);
  }
}
