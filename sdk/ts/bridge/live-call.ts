import { LiveValue, snapshot } from '../api/codec.js';
import type { Storage } from '../api/storage.js';
import type { Accessors } from './accessors.js';
import type { Host } from './host.js';
import type { WaitingThread } from './waiting-thread.js';

interface CallState {
  readonly id: bigint;
  readonly state: Record<string, unknown>;
}

/** A thread has one call at each depth, so the next one there replaces it. */
const states = new Map<string, CallState>();

/** What `EnterCall` and `ExitCall` are at run time. Each property is read only if a hook asks. */
export class LiveCall extends LiveValue {
  hasNewResult = false;

  constructor(
    private readonly host: Host,
    private readonly at: number,
    protected readonly waiting: WaitingThread,
    private readonly accessors: Accessors,
    private readonly storage: Storage,
    private readonly isExit: boolean,
  ) {
    super();
  }

  get name(): string {
    return this.accessors.schema.hookName;
  }

  get symbol(): string {
    return this.accessors.schema.name;
  }

  get id(): bigint {
    return this.host.view.getBigUint64(this.field('callId'), true);
  }

  get pid(): number {
    return this.waiting.pid;
  }

  get thread(): number {
    return this.waiting.tid;
  }

  get skipped(): boolean {
    return (this.host.view.getUint8(this.field('flags')) & this.host.layout.flags.wasSkipped) !== 0;
  }

  get state(): Record<string, unknown> {
    const { view } = this.host;
    const connection = view.getUint32(this.field('connection'), true);
    const key = `${connection} ${this.pid} ${this.thread} ${view.getUint8(this.field('depth'))}`;
    let known = states.get(key);
    if (known?.id !== this.id) states.set(key, (known = { id: this.id, state: {} }));
    return known.state;
  }

  get result(): unknown {
    if (!this.isExit) return undefined;
    // The fields of a struct can be assigned without passing here.
    this.hasNewResult ||= this.accessors.schema.result.kind === 'record';
    return this.accessors.result.read(this.storage, this.accessors.resultOffset);
  }

  set result(result: unknown) {
    if (!this.isExit) throw new TypeError('there is no result before the call; call.skip(result) gives one');
    if (result !== this.result) this.setResult(result);
  }

  skip(result: unknown): void {
    if (this.isExit) throw new TypeError('the call has been made already; assign call.result instead');
    this.setResult(result);
  }

  toJSON(): unknown {
    const { name, id, pid, thread } = this;
    return {
      name,
      id,
      pid,
      thread,
      ...(this.isExit && { result: snapshot(this.result), skipped: this.skipped }),
    };
  }

  private setResult(result: unknown): void {
    this.waiting.checkValid();
    this.accessors.result.write(this.storage, this.accessors.resultOffset, result, 'the result');
    this.hasNewResult = true;
  }

  private field(name: 'callId' | 'flags' | 'depth' | 'connection'): number {
    this.waiting.checkValid();
    return this.at + this.host.layout.slot[name];
  }
}
