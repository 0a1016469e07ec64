// Counts and times by name.
import { formatAddress } from '../../api/storage.js';
import { entryOf } from '../../base/group.js';
import type { RecordedActivity } from './activity.js';
import type { Chunk } from '../container/chunk.js';
import { CHUNK_HEADER, RecordKind } from '../container/layout.js';
import { callsInFlight, eventAt } from './decode.js';
import { logsOf, type ReadOptions } from './merge.js';
import { CALL_FAILED, HEAD, timeBetween } from './record-layout.js';
import type { Source } from './source.js';

/** An argument such as a seed makes each call a shape of its own. */
const MAX_SHAPES = 50_000;

export class Tally {
  count = 0;
  total = 0;
  min = Infinity;
  max = 0;
  failed = 0;
  bytes = 0;
  /** Sums over the kernels. */
  readonly counters = new Map<string, number>();
  // Squares are taken about the first value, which keeps their difference accurate.
  private first = 0;
  private squares = 0;

  constructor(readonly name: string) {}

  add(duration: number): void {
    if (this.count++ === 0) this.first = duration;
    this.total += duration;
    this.squares += (duration - this.first) * (duration - this.first);
    if (duration < this.min) this.min = duration;
    if (duration > this.max) this.max = duration;
  }

  /** The standard deviation of the sample. */
  deviation(): number {
    const shifted = this.total - this.first * this.count;
    return this.count < 2
      ? 0
      : Math.sqrt(Math.max(0, this.squares - shifted ** 2 / this.count) / (this.count - 1));
  }
}

export class Tallies {
  private readonly byName = new Map<string, Tally>();

  /** `key` is for things that may share a name. */
  of(name: string, key = name): Tally {
    return entryOf(this.byName, key, () => new Tally(name));
  }

  get size(): number {
    return this.byName.size;
  }

  has(key: string): boolean {
    return this.byName.has(key);
  }

  /** Longest first. */
  sorted(): Tally[] {
    return [...this.byName.values()].sort((a, b) => b.total - a.total || (a.name < b.name ? -1 : 1));
  }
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

  private sources = 0;

  /** Order does not matter here, so each log is read by itself, and no object is made for a call. */
  add(source: Source, { onProgress }: ReadOptions = {}): void {
    this.sources++;
    const byFunction: (Tally | undefined)[] = Array.from(source.functions, () => undefined);
    for (const log of logsOf(source)) {
      for (const chunk of source.file.chunksOf(log, true)) {
        this.addChunk(source, chunk, byFunction);
        onProgress?.(chunk.header.size);
      }
      for (const { name } of callsInFlight(source, log, 0)) this.unfinished.push(name);
    }
  }

  private addChunk(source: Source, chunk: Chunk, byFunction: (Tally | undefined)[]): void {
    const { view } = chunk;
    for (let at: number = CHUNK_HEADER.bytes; at < chunk.end; at = chunk.after(at)) {
      const isCall = chunk.kindAt(at) === RecordKind.Call && chunk.sizeAt(at) >= HEAD.bytes;
      const tally =
        (isCall && byFunction[chunk.detailAt(at)]) || this.addOther(source, chunk, at, byFunction);
      if (!tally) continue;
      tally.add(Math.max(0, timeBetween(view, at + HEAD.start, at + HEAD.end)));
      tally.failed += view.getUint16(at + HEAD.flags, true) & CALL_FAILED;
    }
  }

  /** For a function's first call, gives the tally that it belongs in. */
  private addOther(
    source: Source,
    chunk: Chunk,
    at: number,
    byFunction: (Tally | undefined)[],
  ): Tally | undefined {
    const event = eventAt(source, chunk, at);
    if (event?.kind === 'call') return (byFunction[chunk.detailAt(at)] = this.calls.of(event.name));
    if (event?.kind === 'kernel' || event?.kind === 'copy' || event?.kind === 'fill') this.addActivity(event);
    return undefined;
  }

  private addActivity(work: RecordedActivity): void {
    const tallies = { kernel: this.kernels, copy: this.copies, fill: this.fills }[work.kind];
    const tally = tallies.of(work.direction ?? work.name);
    tally.add(work.duration);
    tally.bytes += Number(work.bytes ?? 0);
    for (const [name, value] of Object.entries(work.counters))
      tally.counters.set(name, (tally.counters.get(name) ?? 0) + value);
    const { libraryCall, streamId, stream, process } = work;
    if (libraryCall) {
      const name = `${libraryCall.name}(${libraryCall.shape})`;
      const hasRoom = this.libraryCalls.size < MAX_SHAPES || this.libraryCalls.has(name);
      this.libraryCalls.of(hasRoom ? name : `${libraryCall.name}(further shapes)`).add(work.duration);
    }
    if (streamId === 0n) return;
    const name = `stream_id=${streamId} stream=${formatAddress(stream)} pid=${process.pid}`;
    this.streams.of(name, `${this.sources} ${streamId}`).add(work.duration);
  }
}
