// Hooks that the program does not wait for.
import { CapturedMemory, readCaptures } from '../api/captured.js';
import { LiveValue, snapshot } from '../api/codec.js';
import { paddedTo8 } from '../api/schema.js';
import { LocalStorage } from '../api/storage.js';
import type { Frozen } from '../api/values.js';
import { type Accessors, accessorsOf, select } from '../bridge/accessors.js';
import type { Layout } from '../bridge/addon.js';
import { host } from '../bridge/host.js';
import { type HookHandle, requireFunction, Subscription, type Synchronous } from '../bridge/subscription.js';
import type { ArgsOf, Matching, ObservedCall, Pattern } from '../api/call-types.js';
import { onFinish } from './finish.js';
import { warn } from '../base/messages.js';

const DELIVERY_INTERVAL_MS = 20;

export interface ObserveOptions {
  /** When the buffer is full, drop calls and count them. Otherwise the program waits for room. */
  readonly lossy?: boolean;
}

export interface Observer extends HookHandle {
  /** Calls that a lossy observer has missed so far. */
  readonly dropped: number;
}

class RecordedCall extends LiveValue {
  readonly storage: LocalStorage;
  readonly accessors: Accessors;

  constructor(
    private readonly fields: Layout,
    private readonly batch: DataView,
    private readonly at: number,
  ) {
    super();
    const accessors = accessorsOf(batch.getUint16(at + fields.observed.function, true));
    const argsAt = at + fields.observed.headerBytes;
    const capturesAt = argsAt + accessors.resultOffset + paddedTo8(accessors.result.size);
    const memory = new CapturedMemory(() => readCaptures(accessors.schema, batch, argsAt, capturesAt));
    this.storage = new LocalStorage(memory, batch, argsAt, false);
    this.accessors = accessors;
  }

  get name(): string {
    return this.accessors.schema.hookName;
  }

  get symbol(): string {
    return this.accessors.schema.name;
  }

  get id(): bigint {
    return this.batch.getBigUint64(this.at + this.fields.observed.callId, true);
  }

  get pid(): number {
    return this.batch.getInt32(this.at + this.fields.observed.pid, true);
  }

  get thread(): number {
    return this.batch.getInt32(this.at + this.fields.observed.tid, true);
  }

  get skipped(): boolean {
    return (this.batch.getUint8(this.at + this.fields.observed.flags) & this.fields.flags.wasSkipped) !== 0;
  }

  get result(): unknown {
    return this.accessors.result.read(this.storage, this.accessors.resultOffset);
  }

  toJSON(): unknown {
    const { name, id, pid, thread, skipped } = this;
    return { name, id, pid, thread, result: snapshot(this.result), skipped };
  }
}

let deliveryTimer: NodeJS.Timeout | undefined;

/**
 * Calls `hook` for each finished call of these functions, soon afterwards and in each thread's order. The
 * arguments, and what they point to directly, are copies from the time of the call, and stay valid.
 */
export function observe<P extends Pattern>(
  functions: P | readonly P[],
  hook: (args: Frozen<ArgsOf<Matching<P>>>, call: ObservedCall<Matching<P>>) => Synchronous,
  options: ObserveOptions = {},
): Observer {
  const selection = select('observe', functions);
  requireFunction(hook, selection.title);
  const server = host();

  function deliver(batch: DataView, at: number): void {
    try {
      const call = new RecordedCall(server.layout, batch, at);
      hook(call.accessors.args.read(call.storage, 0) as never, call as never);
    } catch (error) {
      subscription.reportFailure(error);
    }
  }

  const kind = options.lossy ? 'ObserveLossy' : 'Observe';
  const subscription = new Subscription({ kind, ...selection }, { observe: deliver });
  deliveryTimer ??= setInterval(() => server.deliverObserved(), DELIVERY_INTERVAL_MS).unref();

  let droppedWhenRemoved: number | undefined;
  const dropped = (): number =>
    droppedWhenRemoved ??
    Number(server.view.getBigUint64(server.layout.channel.dropped + 8 * subscription.entry, true));
  if (options.lossy) {
    onFinish(() => {
      if (dropped() > 0) warn(`${subscription.describe()} dropped ${dropped()} calls`);
    });
  }
  return {
    get dropped() {
      return dropped();
    },
    remove() {
      // What has been observed already is still owed.
      server.deliverObserved();
      droppedWhenRemoved = dropped();
      subscription.remove();
    },
  };
}
