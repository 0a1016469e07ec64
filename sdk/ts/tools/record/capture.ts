// Moves memory from the program into the content store, a block at a time.
import { deviceMemory, type Readable, withoutTimeLimit } from '../../core.js';
import { ThreadEnded, warn } from '../../base/messages.js';
import type { ByteSource, ContentWriter, Fingerprints } from '../../formats/recording/content-writer.js';
import {
  byteCount,
  type Captured,
  type Content,
  type Dimensions,
  type LeftOut,
  type Part,
  type Place,
  rowsOf,
} from '../../formats/recording/model.js';
import type { Runs } from '../../formats/recording/runs.js';
import { storePart } from '../../formats/recording/touched.js';

export const NOT_CHOSEN: LeftOut = { leftOut: 'not chosen by --kernel' };

const BLOCK_BYTES = 2 * 2 ** 20;
/** Once this much has been read of buffers that are large, the user is told why recording is slow. */
const SLOW_BYTES = 256 * 2 ** 20;
const LARGE_BYTES = 4 * 2 ** 20;

/** The program's memory could not be read, which, unlike a failure to write, costs only that memory. */
class ReadFailure extends Error {}

/** A source that fetches a block when it is asked for a chunk outside the last one. */
function inBlocks(size: number, fetch: ByteSource): ByteSource {
  let [start, block]: [number, Uint8Array] = [0, new Uint8Array()];
  return (offset, length) => {
    if (offset < start || offset + length > start + block.length) {
      try {
        [start, block] = [offset, fetch(offset, Math.min(Math.max(length, BLOCK_BYTES), size - offset))];
      } catch (error) {
        if (error instanceof ThreadEnded) throw error;
        throw new ReadFailure((error as Error).message);
      }
    }
    return block.subarray(offset - start, offset - start + length);
  };
}

export function sourceOf(copy: Readable, size: number): ByteSource {
  return inBlocks(size, (offset, length) => copy.read(Uint8Array, length, offset));
}

/** The rows of a pitched region, end to end. If they have no gaps, pieces may be skipped. */
function packedRows(
  address: bigint,
  extent: Dimensions,
  layout: Pick<Place, 'pitch' | 'slicePitch'>,
): ByteSource {
  const rows = rowsOf(extent, layout);
  let row = rows.next();
  return (offset, length) => {
    const block = new Uint8Array(length);
    for (let done = 0; done < length && !row.done;) {
      const skipped = offset + done - row.value.packedOffset;
      const count = Math.min(row.value.length - skipped, length - done);
      block.set(deviceMemory.read(address + BigInt(row.value.offset + skipped), count), done);
      done += count;
      if (skipped + count === row.value.length) row = rows.next();
    }
    return block;
  };
}

export class Capture {
  private bytesOfLarge = 0;

  constructor(
    private readonly store: ContentWriter,
    private readonly maxBufferBytes: number,
  ) {}

  /** Why memory of this size is not to be read, if so. */
  refusal(size: number): LeftOut | undefined {
    return size > this.maxBufferBytes ? { leftOut: 'larger than --max-buffer' } : undefined;
  }

  /** Memory as it is now. */
  live(
    address: bigint,
    extent: Dimensions,
    layout: Pick<Place, 'pitch' | 'slicePitch'> = {},
    earlier?: Content,
    fingerprints?: Fingerprints,
  ): Captured {
    const size = byteCount(extent);
    return this.refusal(size) ?? this.whole(size, packedRows(address, extent, layout), earlier, fingerprints);
  }

  /** One half of a snapshot. */
  saved(copy: Readable, size: number, earlier?: Content): Captured {
    this.countLarge(size);
    return this.whole(size, (offset, length) => copy.read(Uint8Array, length, offset), earlier);
  }

  part(runs: Runs, source: ByteSource, earlier?: Content): Part {
    return storePart(this.store, runs, source, earlier);
  }

  whole(size: number, fetch: ByteSource, earlier?: Content, fingerprints?: Fingerprints): Captured {
    try {
      return withoutTimeLimit(() => this.store.add(size, inBlocks(size, fetch), earlier, fingerprints));
    } catch (error) {
      if (error instanceof ReadFailure) return { leftOut: `it could not be read: ${error.message}` };
      throw error;
    }
  }

  private countLarge(size: number): void {
    if (size < LARGE_BYTES || this.bytesOfLarge >= SLOW_BYTES || (this.bytesOfLarge += size) < SLOW_BYTES)
      return;
    warn(
      `recording is slow: a buffer of ${Math.round(size / 2 ** 20)} MiB is read whole, twice for each launch that points into it and has no probes. ` +
        'If it is a pool, declare its tensors with declareBuffer. Or choose kernels with --kernel, or leave large buffers out with --max-buffer.',
    );
  }
}
