// A program makes the same calls over and over, and spelling out their arguments is most of an export's work.
import type { RecordedCall } from '../../formats/trace/events.js';
import { HEAD } from '../../formats/trace/record-layout.js';
import type { Source } from '../../formats/trace/source.js';

const SLOT_BITS = 12;
const KEY_WORDS = 96;

/** Keeps what `make` gave for recent calls, by all of their records but the id and the times. */
export class CallMemo<T> {
  private readonly keys = new Int32Array(KEY_WORDS << SLOT_BITS);
  private readonly key = new Int32Array(KEY_WORDS);
  private readonly sources = new Array<Source | undefined>(1 << SLOT_BITS).fill(undefined);
  private readonly values = new Array<T | undefined>(1 << SLOT_BITS).fill(undefined);

  constructor(private readonly make: (call: RecordedCall) => T) {}

  of(call: RecordedCall): T {
    const { chunk, at, source } = call;
    const end = at + chunk.sizeAt(at);
    if (call.unfinished || end - at > 4 * KEY_WORDS) return this.make(call);
    const { key, keys } = this;
    let words = 0;
    let hash = 0;
    for (let place = at; place < end; place = place + 4 === at + HEAD.id ? at + HEAD.bytes : place + 4) {
      const word = chunk.view.getInt32(place, true);
      key[words++] = word;
      hash = Math.imul(hash ^ (hash >>> 15) ^ word, 0x9e3779b1);
    }
    const slot = hash >>> (32 - SLOT_BITS);
    const first = slot * KEY_WORDS;
    let same = 0;
    while (same < words && keys[first + same] === key[same]) same++;
    if (same === words && this.sources[slot] === source) return this.values[slot] as T;
    for (; same < words; same++) keys[first + same] = key[same] as number;
    this.sources[slot] = source;
    return (this.values[slot] = this.make(call));
  }
}
