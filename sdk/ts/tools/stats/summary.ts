// Sums a trace up in one pass.
import { formatAddress } from '../../api/storage.js';
import type { Chunk } from '../../formats/container/chunk.js';
import { CHUNK_HEADER, RecordKind } from '../../formats/container/layout.js';
import type { RecordedActivity } from '../../formats/trace/activity.js';
import { callsInFlight, eventAt } from '../../formats/trace/decode.js';
import { logsOf, type ReadOptions } from '../../formats/trace/merge.js';
import { CALL_FAILED, HEAD, timeBetween } from '../../formats/trace/record-layout.js';
import type { Source } from '../../formats/trace/source.js';
import { Tallies, type Tally } from '../../formats/trace/tallies.js';
import { dimensionsText } from '../../formats/trace/value-text.js';
import { type GpuUse, GpuTimelines } from './gpu-use.js';
import { Waits } from './waits.js';

/** An argument such as a seed makes each call a shape of its own. */
const MAX_SHAPES = 50_000;
export const SMALL_COPY_BYTES = 4096;

/** What `--by` can sum kernels up by. */
export const GROUPINGS = {
  name: ({ name }: RecordedActivity) => name,
  range: ({ annotation }: RecordedActivity) => annotation || '(no range)',
  'library-call': ({ libraryCall }: RecordedActivity) => libraryCall?.name ?? '(no library call)',
  shape: ({ name, grid, block }: RecordedActivity) =>
    `grid=${dimensionsText(grid)} block=${dimensionsText(block)} ${name}`,
} as const;
export type Grouping = keyof typeof GROUPINGS;

/** What is kept for each function, from its first call on. */
interface Known {
  readonly tally: Tally;
  readonly concernsWaits: boolean;
}

export class Summary {
  readonly calls = new Tallies();
  readonly kernels = new Tallies();
  /** By direction. */
  readonly copies = new Tallies();
  readonly fills = new Tallies();
  /** Device work, by the function and the shape of the library call that caused it. */
  readonly libraryCalls = new Tallies();
  /** All device work that has a stream. */
  readonly streams = new Tallies();
  /** The names of the calls that never returned. They are in no tally. */
  readonly unfinished: string[] = [];
  readonly gpus: GpuUse[] = [];
  /** These three are by function. */
  readonly needlessWaits = new Tallies();
  readonly smallCopies = new Tallies();
  readonly pageableCopies = new Tallies();

  /** Whether any process had a time in which work was submitted unseen. */
  wasPaused = false;

  private sources = 0;
  private timelines?: GpuTimelines;
  private waits = new Waits();

  constructor(readonly grouping: Grouping = 'name') {}

  /** Order does not matter here, so each log is read by itself, and no object is made for a call. */
  add(source: Source, { onProgress }: ReadOptions = {}): void {
    this.sources++;
    const { interrupted, periods } = source.process.description;
    this.wasPaused ||= interrupted === true || periods !== undefined;
    [this.timelines, this.waits] = [new GpuTimelines(source), new Waits()];
    const byFunction: (Known | undefined)[] = Array.from(source.functions, () => undefined);
    for (const log of logsOf(source)) {
      for (const chunk of source.file.chunksOf(log, true)) {
        this.addChunk(source, chunk, byFunction);
        onProgress?.(chunk.header.size);
      }
      for (const { name } of callsInFlight(source, log, 0)) this.unfinished.push(name);
    }
    this.gpus.push(...this.timelines.finish());
    for (const { name, duration } of this.waits.needless(source)) this.needlessWaits.of(name).add(duration);
  }

  private addChunk(source: Source, chunk: Chunk, byFunction: (Known | undefined)[]): void {
    const { view } = chunk;
    for (let at: number = CHUNK_HEADER.bytes; at < chunk.end; at = chunk.after(at)) {
      const isCall = chunk.kindAt(at) === RecordKind.Call && chunk.sizeAt(at) >= HEAD.bytes;
      const known =
        (isCall && byFunction[chunk.detailAt(at)]) || this.addOther(source, chunk, at, byFunction);
      if (!known) continue;
      const { tally } = known;
      tally.add(Math.max(0, timeBetween(view, at + HEAD.start, at + HEAD.end)));
      tally.failed += view.getUint16(at + HEAD.flags, true) & CALL_FAILED;
      if (known.concernsWaits) this.waits.addCall(tally.name, source, chunk, at);
    }
  }

  /** For a function's first call, gives what is known of that function. */
  private addOther(
    source: Source,
    chunk: Chunk,
    at: number,
    byFunction: (Known | undefined)[],
  ): Known | undefined {
    const event = eventAt(source, chunk, at);
    if (event?.kind === 'call') {
      const { name } = event;
      return (byFunction[chunk.detailAt(at)] = {
        tally: this.calls.of(name),
        concernsWaits: Waits.concern(name),
      });
    }
    if (event?.kind === 'kernel' || event?.kind === 'copy' || event?.kind === 'fill') this.addActivity(event);
    return undefined;
  }

  private addActivity(work: RecordedActivity): void {
    const { kind, duration, direction, bytes, libraryCall, streamId, stream, process } = work;
    const count = (tally: Tally): void => {
      tally.add(duration);
      tally.bytes += Number(bytes ?? 0);
      if (bytes === undefined) tally.unsized++;
    };
    const name = kind === 'kernel' ? GROUPINGS[this.grouping](work) : (direction ?? work.name);
    const tally = { kernel: this.kernels, copy: this.copies, fill: this.fills }[kind].of(name);
    count(tally);
    for (const [counter, value] of Object.entries(work.counters))
      tally.counters.set(counter, (tally.counters.get(counter) ?? 0) + value);
    this.timelines?.add(work);
    this.waits.addWork(work);

    const crosses = direction === 'hostToDevice' || direction === 'deviceToHost';
    if (crosses && Number(bytes) <= SMALL_COPY_BYTES) count(this.smallCopies.of(work.name));
    else if (work.pageable) count(this.pageableCopies.of(work.name));
    if (libraryCall) {
      const shape = `${libraryCall.name}(${libraryCall.shape})`;
      const hasRoom = this.libraryCalls.size < MAX_SHAPES || this.libraryCalls.has(shape);
      count(this.libraryCalls.of(hasRoom ? shape : `${libraryCall.name}(further shapes)`));
    }
    if (streamId === 0n) return;
    const title = `stream_id=${streamId} stream=${formatAddress(stream)} pid=${process.pid}`;
    count(this.streams.of(title, `${this.sources} ${streamId}`));
  }
}
