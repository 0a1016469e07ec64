// A program makes the same calls over and over, and spelling out their arguments is most of an export's work.
import type { RecordedCall } from '../../formats/trace/events.js';
import { HEAD } from '../../formats/trace/record-layout.js';
import type { Source } from '../../formats/trace/source.js';

const SLOT_BITS = 12;
const KEY_WORDS = 96;

/** Keeps what `make` gave for recent calls, by all of their records but the id and the times. */
export class CallMemo<T> {
  private readonly keys = new Int32Array(KEY_WORDS << SLOT_BITS);
  private readonly sources = new Array<Source | undefined>(1 << SLOT_BITS).fill(undefined);
  private readonly values = new Array<T | undefined>(1 << SLOT_BITS).fill(undefined);
  /** For each slot, the one that followed it last time. In a loop, that spares the hashing. */
  private readonly successors = new Uint16Array(1 << SLOT_BITS);
  private lastSlot = 0;

  constructor(private readonly make: (call: RecordedCall) => T) {}

  of(call: RecordedCall): T {
    const guess = this.successors[this.lastSlot] as number;
    if (!this.holds(guess, call)) return this.find(call);
    this.lastSlot = guess;
    return this.values[guess] as T;
  }

  /** A record starts with its size, so one that differs in length is told apart before its end. */
  private holds(slot: number, call: RecordedCall): boolean {
    if (this.sources[slot] !== call.source || call.unfinished) return false;
    const { keys } = this;
    const { view } = call.chunk;
    const { at } = call;
    const { id, bytes } = HEAD;
    let index = slot * KEY_WORDS;
    for (let place = at; place < at + id; place += 4)
      if (keys[index++] !== view.getInt32(place, true)) return false;
    for (let place = at + bytes, end = at + view.getInt32(at, true); place < end; place += 4)
      if (keys[index++] !== view.getInt32(place, true)) return false;
    return true;
  }

  private find(call: RecordedCall): T {
    const { chunk, at, source } = call;
    const end = at + chunk.sizeAt(at);
    if (call.unfinished || end - at > 4 * KEY_WORDS) return this.make(call);
    const { id, bytes } = HEAD;
    const after = (place: number): number => (place + 4 === at + id ? at + bytes : place + 4);
    let hash = 0;
    for (let place = at; place < end; place = after(place))
      hash = Math.imul(hash ^ (hash >>> 15) ^ chunk.view.getInt32(place, true), 0x9e3779b1);
    const slot = hash >>> (32 - SLOT_BITS);
    if (!this.holds(slot, call)) {
      for (let place = at, index = slot * KEY_WORDS; place < end; place = after(place))
        this.keys[index++] = chunk.view.getInt32(place, true);
      this.sources[slot] = source;
      this.values[slot] = this.make(call);
    }
    this.lastSlot = this.successors[this.lastSlot] = slot;
    return this.values[slot] as T;
  }
}
