import { entryOf } from '../../base/group.js';
import type { TraceActivity, TracedProcess } from '../../core.js';

/**
 * Numbers the streams of one process as rocprofv3 does: the default stream and work without a stream have 0,
 * and the others count up in the order of their first work. So does the default stream of a further GPU.
 */
export class StreamNumbers {
  /** A process that calls `exec` comes as several, in each of which the identities start afresh. */
  private readonly numbers = new Map<TracedProcess, Map<bigint, number>>();
  private last = 0;
  private hasDefault = false;

  of({ process, stream, streamId }: Pick<TraceActivity, 'process' | 'stream' | 'streamId'>): number {
    // A trace without identities has only handles to go by.
    const key = streamId || stream;
    if (key === 0n) return 0;
    const numbers = entryOf(this.numbers, process, () => new Map());
    let number = numbers.get(key);
    if (number === undefined) {
      number = stream === 0n && !this.hasDefault ? 0 : ++this.last;
      this.hasDefault ||= number === 0;
      numbers.set(key, number);
    }
    return number;
  }
}
