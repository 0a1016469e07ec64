// Empties the rings of all channels on a thread of its own, so that a hook which waits for the GPU cannot leave a wave
// waiting for room. sdk/probe/channel.hpp has the same layouts.
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads';

export const RING = { PROGRESS: 0, IS_ABANDONED: 8, BYTES: 64 } as const;
export const RECORD = { TURN: 0, SITE: 4, FORM: 8, BLOCK: 12, LANES: 24, BYTES: 32 } as const;
/** The words that the two threads share. */
const CONTROL = { ASKED: 0, ANSWERED: 1, DELIVERED: 2, IS_DELIVERING: 3 } as const;
const ANSWER_LIMIT_MS = 60_000;

export interface Ring {
  readonly id: number;
  readonly descriptor: number;
  readonly slots: number;
  readonly slotBytes: number;
  /** What each active lane adds to a record. */
  readonly laneBytes: number;
}

/** With `close`, that ring is emptied for the last time. */
interface Request {
  readonly open?: Ring;
  readonly close?: number;
}

/** Records that follow each other without gaps. */
interface Batch {
  readonly id: number;
  readonly records: Uint8Array;
}

interface Setup {
  readonly port: MessagePort;
  readonly control: Int32Array;
  readonly layouts: {
    readonly RING: typeof RING;
    readonly RECORD: typeof RECORD;
    readonly CONTROL: typeof CONTROL;
  };
}

/** The worker runs this from its text, so it may use nothing else of this file. */
function drainForever(): never {
  const { readSync, writeSync } = process.getBuiltinModule('node:fs');
  const threads = process.getBuiltinModule('node:worker_threads');
  const { port, control, layouts } = threads.workerData as Setup;
  const { RING, RECORD, CONTROL } = layouts;
  const [MOST_WAITING, BLOCKED_AFTER_MS, LONGEST_PAUSE_MS] = [8, 100, 8];
  const rings = new Map<number, Ring & { readonly progress: Uint32Array; readonly batch: Buffer }>();
  let [sent, delivered, deliveredAt, pause] = [0, 0, 0, 0];
  for (;;) {
    const asked = Atomics.load(control, CONTROL.ASKED);
    const isAsked = asked !== Atomics.load(control, CONTROL.ANSWERED);
    const { open, close } = ((isAsked && threads.receiveMessageOnPort(port)?.message) || {}) as Request;
    if (open)
      rings.set(open.id, {
        ...open,
        progress: new Uint32Array(2),
        batch: Buffer.alloc(open.slots * open.slotBytes),
      });

    // The GPU is held back for a tool that is slow, but not for one that may be waiting for the GPU.
    if (
      delivered !== Atomics.load(control, CONTROL.DELIVERED) ||
      Atomics.load(control, CONTROL.IS_DELIVERING) ||
      sent === delivered
    )
      [delivered, deliveredAt] = [Atomics.load(control, CONTROL.DELIVERED), Date.now()];
    const holdsBack =
      !isAsked && sent - delivered >= MOST_WAITING && Date.now() - deliveredAt < BLOCKED_AFTER_MS;
    pause = Math.min(2 * pause + 0.05, LONGEST_PAUSE_MS);
    for (const { id, descriptor, slots, slotBytes, laneBytes, progress, batch } of rings.values()) {
      const [taken = 0, beats = 0] = progress;
      let [length, count] = [0, 0];
      for (; count < slots && !holdsBack; count++) {
        const at = RING.BYTES + ((taken + count) % slots) * slotBytes;
        // The turn is read first and alone, since the GPU writes it last.
        readSync(descriptor, batch, length, 4, at);
        if (batch.readUInt32LE(length) !== (taken + count + 1) >>> 0) {
          // A fault can kill a wave between its ticket and its record.
          if (id === close) continue;
          break;
        }
        readSync(descriptor, batch, length, slotBytes, at);
        let lanes = 0;
        for (const half of [0, 4])
          for (let bits = batch.readInt32LE(length + RECORD.LANES + half); bits; bits &= bits - 1) lanes++;
        length += Math.min(slotBytes, RECORD.BYTES + lanes * laneBytes);
      }
      progress.set([taken + count, beats + 1]);
      if (id !== close) writeSync(descriptor, progress, 0, 8, RING.PROGRESS);
      if (length === 0) continue;
      const records = new Uint8Array(batch.subarray(0, length));
      port.postMessage({ id, records } satisfies Batch, [records.buffer]);
      [sent, pause] = [sent + 1, 0];
    }
    if (close !== undefined) rings.delete(close);
    Atomics.store(control, CONTROL.ANSWERED, asked);
    Atomics.notify(control, CONTROL.ANSWERED);
    Atomics.wait(control, CONTROL.ASKED, asked, rings.size > 0 ? pause : Infinity);
  }
}

export class Drain {
  private readonly control = new Int32Array(new SharedArrayBuffer(16));
  private readonly port: MessagePort;
  private readonly receivers = new Map<number, (records: Buffer) => void>();
  private lastId = 0;

  constructor() {
    const { port1, port2 } = new MessageChannel();
    const workerData: Setup = { port: port2, control: this.control, layouts: { RING, RECORD, CONTROL } };
    new Worker(`(${drainForever.toString()})()`, {
      eval: true,
      execArgv: [],
      workerData,
      transferList: [port2],
    }).unref();
    this.port = port1.on('message', (batch: Batch) => this.deliver(batch));
    this.port.unref();
  }

  /** `receive` must not throw. Gives the ring's id. */
  open(ring: Omit<Ring, 'id'>, receive: (records: Buffer) => void): number {
    const id = ++this.lastId;
    this.receivers.set(id, receive);
    this.ask({ open: { ...ring, id } });
    return id;
  }

  /** The ring's descriptor is not used after this. */
  close(id: number): void {
    this.flush({ close: id });
    this.receivers.delete(id);
  }

  flush(request: Request = {}): void {
    // A receiver that flushes must not get later records before its own batch is over.
    if (Atomics.load(this.control, CONTROL.IS_DELIVERING)) return;
    this.ask(request);
    // The GPU may go on sending, so what arrives during the delivery is left for later.
    const waiting: Batch[] = [];
    for (let next; (next = receiveMessageOnPort(this.port));) waiting.push(next.message as Batch);
    for (const batch of waiting) this.deliver(batch);
  }

  private ask(request: Request): void {
    const { control } = this;
    this.port.postMessage(request);
    const before = Atomics.add(control, CONTROL.ASKED, 1);
    Atomics.notify(control, CONTROL.ASKED);
    while (Atomics.load(control, CONTROL.ANSWERED) === before) {
      if (Atomics.wait(control, CONTROL.ANSWERED, before, ANSWER_LIMIT_MS) === 'timed-out')
        throw new Error('the thread that empties the channels does not answer');
    }
  }

  private deliver({ id, records }: Batch): void {
    Atomics.store(this.control, CONTROL.IS_DELIVERING, 1);
    this.receivers.get(id)?.(Buffer.from(records.buffer));
    Atomics.store(this.control, CONTROL.IS_DELIVERING, 0);
    Atomics.add(this.control, CONTROL.DELIVERED, 1);
  }
}
