// Reads many logs as one stream, with one chunk of each in memory.
import type { Chunk } from '../container/chunk.js';
import { CHUNK_HEADER, DESCRIPTION_LOG } from '../container/layout.js';
import type { Log } from '../container/reader.js';
import { callsInFlight, eventAt, type StoredEvent } from './decode.js';
import { MarkerAssembler } from './markers.js';
import { HEAD } from './record-layout.js';
import type { Source } from './source.js';
import type { TraceMarker } from './types.js';

export type MergedEvent = StoredEvent | TraceMarker;

export interface ReadOptions {
  /** Each event is valid only until the next is asked for, which spares the garbage collector. */
  readonly transient?: boolean;
  /** Told of each piece of a file that is read, by its size in the file. */
  readonly onProgress?: (bytes: number) => void;
}

/** Goes through one log's events. */
class LogCursor {
  event?: StoredEvent;
  /** When that event ended, in the manner of its `time`. */
  ended = 0;
  private readonly chunks: Iterator<Chunk, undefined>;
  private chunk?: Chunk;
  private at = 0;

  constructor(
    readonly source: Source,
    log: Log,
    private readonly options: ReadOptions,
  ) {
    this.chunks = source.file.chunksOf(log, options.transient);
  }

  advance(): boolean {
    for (;;) {
      const { chunk, at } = this;
      if (!chunk || at >= chunk.end) {
        this.chunk = this.chunks.next().value;
        this.at = CHUNK_HEADER.bytes;
        if (!this.chunk) return false;
        this.options.onProgress?.(this.chunk.header.size);
        continue;
      }
      this.at = chunk.after(at);
      this.event = eventAt(this.source, chunk, at);
      if (!this.event) continue;
      this.ended = this.source.timeAt(chunk.view, at + HEAD.end);
      return true;
    }
  }
}

export function logsOf(source: Source): Log[] {
  return [...source.file.logs.values()].filter(({ id }) => id !== DESCRIPTION_LOG);
}

/** Restores a binary heap whose first cursor has moved on. */
function sink(heap: LogCursor[]): void {
  const moved = heap[0] as LogCursor;
  let at = 0;
  for (let child = 1; child < heap.length; child = 2 * at + 1) {
    const [left, right] = [heap[child] as LogCursor, heap[child + 1]];
    const earlier = right && right.ended < left.ended ? right : left;
    if (moved.ended <= earlier.ended) break;
    heap[at] = earlier;
    at = earlier === left ? child : child + 1;
  }
  heap[at] = moved;
}

/** In the order in which they ended. What never did comes last. */
export function* mergedEvents(sources: readonly Source[], options: ReadOptions = {}): Generator<MergedEvent> {
  const heap = sources
    .flatMap((source) => logsOf(source).map((log) => new LogCursor(source, log, options)))
    .filter((cursor) => cursor.advance())
    .sort((a, b) => a.ended - b.ended);
  const markers = new MarkerAssembler();
  const lastHeard = new Map<Source, number>();
  for (let first = heap[0]; first; first = heap[0]) {
    const { ended, source } = first;
    const event = first.event as StoredEvent;
    yield event;
    const marker = event.kind === 'call' && event.domain === 'roctx' ? markers.take(event) : undefined;
    if (marker) yield marker;
    if (!first.advance()) {
      lastHeard.set(source, Math.max(ended, lastHeard.get(source) ?? 0));
      const last = heap.pop() as LogCursor;
      if (heap.length === 0) break;
      heap[0] = last;
    }
    sink(heap);
  }
  for (const source of sources) {
    const inFlightUntil = (time: number): StoredEvent[] =>
      logsOf(source).flatMap((log) => callsInFlight(source, log, time));
    const end = inFlightUntil(0).reduce(
      (latest, { time }) => Math.max(latest, time + 1),
      lastHeard.get(source) ?? 0,
    );
    yield* inFlightUntil(end);
    yield* markers.unfinished(source.process, end);
  }
}
