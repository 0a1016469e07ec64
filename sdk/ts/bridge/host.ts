// Serves the program's threads: in slices while they are busy, and not at all while they are not.
import { HipxError } from '../base/error.js';
import { functionSets } from '../api/build-schema.js';
import { type Addon, type Layout, loadAddon } from './addon.js';
import { useEnumsOf } from './enums-in-use.js';
import { withoutThread } from './waiting-thread.js';

/** What receives the messages of one subscription. Neither method may throw. */
export interface Receiver {
  /** A thread waits in the slot that starts at byte `at`. Gives the flags of the answer. */
  answer?(slot: number, at: number): number;
  /** A record starts at byte `at` of the batch. */
  observe?(batch: DataView, at: number): void;
}

export class Host {
  readonly addon: Addon = loadAddon();
  readonly layout: Layout = this.addon.layout;
  /** The whole channel. */
  readonly view: DataView;
  readonly path: string;
  readonly receivers = new Map<number, Receiver>();
  /** Run once the thread whose hook asked for them has gone on. None may throw. */
  readonly afterHooks: (() => void)[] = [];
  private isDelivering = false;
  private hooksReturned = 0;
  private readonly hasSeveralBuilds: boolean;

  constructor() {
    const sets = functionSets();
    this.hasSeveralBuilds = sets.some(({ build }) => build !== sets[0]?.build);
    try {
      const { memory, path } = this.addon.open(this.serveSlice);
      this.view = new DataView(memory);
      this.path = path;
    } catch (error) {
      throw error instanceof HipxError ? error : new HipxError((error as Error).message);
    }
    const { functionSets: at, functionSetCount } = this.layout.channel;
    const words = sets
      .slice(0, functionSetCount)
      .flatMap(({ digest, first }) => [BigInt(`0x${digest}`), BigInt(first)]);
    new BigUint64Array(this.view.buffer, at, words.length).set(words);
    this.addon.wakeOnWork();
  }

  /** Has a waiting thread carry out the command in its slot. False if the thread has died. */
  runCommand(slot: number, serveOthers: boolean): boolean {
    const { replied, threadDied, ringFilling } = this.layout.outcomes;
    this.addon.sendCommand(slot);
    for (;;) {
      // A real function may wait for another thread, whose hooks must then run meanwhile.
      const outcome = this.addon.awaitReply(slot, serveOthers);
      if (outcome === replied || outcome === threadDied) return outcome === replied;
      if (outcome === ringFilling) {
        this.deliverObserved();
      } else {
        this.addon.finish(outcome, this.answer(outcome));
      }
    }
  }

  /** Between the records of a batch, so that the time limit is for each run of a hook and not for all. */
  noteProgress(): void {
    this.view.setUint32(this.layout.channel.hooksReturned, ++this.hooksReturned, true);
  }

  deliverObserved(): void {
    // An observer that removes itself comes back here, and must not jump the queue.
    if (this.isDelivering) return;
    this.isDelivering = true;
    withoutThread(() => this.deliverRings());
    this.isDelivering = false;
  }

  private deliverRings(): void {
    const { observed, channel } = this.layout;
    const ringsUsed = this.view.getUint32(channel.ringsUsed, true);
    for (let ring = 0; ring < ringsUsed; ring++) {
      const taken = this.addon.takeObserved(ring);
      if (!taken) continue;
      const batch = new DataView(taken);
      for (let at = 0; at < taken.byteLength; at += batch.getUint32(at + observed.size, true) || Infinity) {
        if (this.hasSeveralBuilds) useEnumsOf(batch.getUint16(at + observed.function, true));
        this.receivers.get(batch.getUint32(at + observed.subscription, true))?.observe?.(batch, at);
        this.noteProgress();
      }
    }
  }

  private answer(slot: number): number {
    const { channel, slot: fields } = this.layout;
    const at = channel.slots + slot * fields.size;
    const receiver = this.receivers.get(this.view.getUint32(at + fields.subscription, true));
    if (this.hasSeveralBuilds) useEnumsOf(this.view.getUint32(at + fields.build, true));
    return receiver?.answer?.(slot, at) ?? 0;
  }

  /** Gives what `next` takes: the slot and the flags of its answer, or -1 if that has been sent. */
  private serve(slot: number): number {
    const flags = this.answer(slot);
    if (this.afterHooks.length === 0) return slot * 256 + flags;
    this.addon.finish(slot, flags);
    for (const callback of this.afterHooks.splice(0)) callback();
    return -1;
  }

  private readonly serveSlice = (): void => {
    const { ringFilling, idle } = this.layout.outcomes;
    this.addon.beginSlice();
    const { next } = this.addon; // V8 keeps the addon as a dictionary, which is slow to consult
    let outcome = next(-1);
    while (outcome >= 0 || outcome === ringFilling) {
      if (outcome < 0) this.deliverObserved();
      outcome = next(outcome < 0 ? -1 : this.serve(outcome));
    }
    if (outcome === idle) this.addon.wakeOnWork();
    else setImmediate(this.serveSlice);
  };
}

let instance: Host | undefined;

export const hasHost = (): boolean => instance !== undefined;

/** The one host of this process, made on first use. */
export function host(): Host {
  return (instance ??= new Host());
}
