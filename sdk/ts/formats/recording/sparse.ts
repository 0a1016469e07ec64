// Contents of which only some runs of bytes are stored. The other bytes read as 0.
import { HipxError } from '../../base/error.js';
import { entryOf } from '../../base/group.js';
import { CHUNK_BYTES, hashOf } from './content-format.js';
import type { ChunkReference, Content, ContentSource, Part } from './model.js';
import { addRun, clipped, eachRun, firstRunPast, runOf, type Runs, shifted, union } from './runs.js';

/** Each run is stored as its distance from the last one's end and its length, in 32 bits each. */
const RUN_BYTES = 8;
const MAX_CACHED_BYTES = 2 ** 24;

/** A part, and the store that has it. */
export interface Layer extends Part {
  readonly source: ContentSource;
}

/** The runs of a part, from its offset, and where in its data each starts. */
interface Layout {
  readonly runs: Runs;
  readonly packed: readonly number[];
}

const layouts = new Map<string, Layout>();
let cachedBytes = 0;

/** The runs count from the first one's start. */
export function encodeRuns(runs: Runs): Uint8Array {
  return new Uint8Array(Uint32Array.from(runs, (bound, at) => bound - (runs[at - 1] ?? bound)).buffer);
}

function decodeRuns(source: ContentSource, stored: Content): Layout {
  const steps = new Uint32Array(2 * Math.floor(stored.size / RUN_BYTES));
  source.read(stored, 0, new Uint8Array(steps.buffer));
  const [runs, packed]: [number[], number[]] = [[], [0]];
  for (let [at, end] = [0, 0]; at < steps.length; at += 2) {
    const [gap, length] = [steps[at] as number, steps[at + 1] as number];
    addRun(runs, end + gap, (end += gap + length));
    packed.push((packed.at(-1) as number) + length);
  }
  return { runs, packed };
}

function layoutOf({ runs: stored, length, data, source }: Layer): Layout {
  if (!stored) return { runs: runOf(0, length), packed: [0, length] };
  if (!layouts.has(stored.hash) && (cachedBytes += stored.size) > MAX_CACHED_BYTES) {
    layouts.clear();
    cachedBytes = stored.size;
  }
  const { runs, packed } = entryOf(layouts, stored.hash, () => decodeRuns(source, stored));
  if (runs.at(-1) !== length || packed.at(-1) !== data.size || runs.length !== 2 * (packed.length - 1))
    throw new HipxError(
      'the recording is damaged: a list of the bytes that a kernel touched does not fit its data',
    );
  return { runs, packed };
}

/** Where in a layer's data the first of its bytes from `offset` on lies. */
function packedAt(layer: Layer, offset: number): number {
  const { runs, packed } = layoutOf(layer);
  const at = firstRunPast(runs, offset - layer.offset);
  return (packed[at / 2] as number) + Math.max(0, offset - layer.offset - (runs[at] ?? Infinity));
}

function runsOf(layer: Layer, start: number, end: number): Runs {
  return shifted(clipped(layoutOf(layer).runs, start - layer.offset, end - layer.offset), layer.offset);
}

export class Sparse implements Content {
  readonly at = 0;
  #hash: string | undefined;

  /** A later layer hides an earlier one. */
  constructor(
    readonly size: number,
    readonly layers: readonly Layer[],
  ) {}

  get hash(): string {
    return (this.#hash ??= hashOf(`${this.size} ${this.describe(0, this.size, 0)}`));
  }

  /** Runs that hold all of its bytes. Unlike `runs`, this reads nothing. */
  get bounds(): Runs {
    return union(this.layers.map(({ offset, length }) => runOf(offset, offset + length)));
  }

  runs(start = 0, end = this.size): Runs {
    return union(this.within(start, end).map((layer) => runsOf(layer, start, end)));
  }

  /** Equal only if the same bytes are stored, as seen from `origin`; `withData`, only if they have the same values. */
  describe(start: number, end: number, origin: number, withData = true): string {
    return this.within(start, end)
      .map(({ offset, length, runs, data }) => [offset - origin, length, runs?.hash, withData && data.hash])
      .join(' ');
  }

  /** It has no place in the store, and its hash is only a fingerprint: equal bytes may have different ones. */
  chunk(index: number): ChunkReference {
    const [start, end] = [index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES];
    const texts = this.within(start, end).map((layer) => {
      const [from, to] = [packedAt(layer, start), packedAt(layer, end)];
      let text = `${layer.offset - start} ${layer.runs?.hash ?? layer.length}`;
      for (let chunk = Math.floor(from / CHUNK_BYTES); from < to && chunk * CHUNK_BYTES < to; chunk++)
        text += ` ${layer.source.chunk(layer.data, chunk).hash}`;
      return text;
    });
    return { hash: `(${texts.join()})`, at: 0 };
  }

  /** False if only hashes were kept of some of it. */
  read(offset: number, into: Uint8Array): boolean {
    const end = offset + into.length;
    into.fill(0);
    return this.within(offset, end).every((layer) => {
      const from = packedAt(layer, offset);
      const packed = Buffer.allocUnsafe(packedAt(layer, end) - from);
      if (!layer.source.read(layer.data, from, packed)) return false;
      let done = 0;
      for (const [first, last] of eachRun(runsOf(layer, offset, end)))
        done += packed.copy(into, first - offset, done, done + last - first);
      return true;
    });
  }

  private within(start: number, end: number): Layer[] {
    return this.layers.filter(({ offset, length }) => offset < end && offset + length > start);
  }
}

/** Any contents as layers, `by` bytes further on. */
export function layersOf(content: Content, source: ContentSource, by = 0): Layer[] {
  const whole = { offset: 0, length: content.size, data: content, source };
  const layers = content instanceof Sparse ? content.layers : [whole];
  return layers.map((layer) => ({ ...layer, offset: layer.offset + by }));
}
