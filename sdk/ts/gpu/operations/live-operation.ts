// What all operations share at run time, and how one is kept from each phase of its event to the next.
import type { hipError_t, hipStream_t } from '#generated/api';
import type { hipx_operation } from '#generated/internal';

import type { CallStack } from '../../api/call-stack.js';
import { LiveValue, snapshot } from '../../api/codec.js';
import { refuse } from '../../api/scalars.js';
import { requireFunction, type HookHandle, refusePromise } from '../../bridge/subscription.js';
import { callStack } from '../../hooks/call-stack.js';
import { type EventSource, listen } from '../../hooks/events.js';
import { OPERATION_FLAG, PHASE, REQUEST } from '../../api/abi-enums.js';

export interface OperationEvent {
  readonly operation: hipx_operation;
}

type Callback = (operation: never) => unknown;

/** Each property is read from the event only if a hook asks. */
export abstract class LiveOperation<Event extends OperationEvent> extends LiveValue {
  protected beforeCallbacks: Callback[] = [];
  protected endCallbacks: Callback[] = [];
  #stack: CallStack | undefined;

  protected header: hipx_operation;

  constructor(protected event: Event) {
    super();
    this.header = event.operation;
  }

  get function(): string {
    return this.header.function ?? '';
  }

  get callId(): bigint {
    return this.header.call_id;
  }

  get pid(): number {
    return this.header.pid;
  }

  get thread(): number {
    return this.header.thread;
  }

  get stream(): hipStream_t {
    return this.header.stream as hipStream_t;
  }

  get device(): number {
    return this.header.device;
  }

  get captured(): boolean {
    return this.has(OPERATION_FLAG.isCaptured);
  }

  get stack(): CallStack {
    if (!this.#stack) this.checkValid();
    return (this.#stack ??= callStack());
  }

  get inGraph(): boolean {
    return this.has(OPERATION_FLAG.isInGraph);
  }

  get result(): hipError_t | undefined {
    return this.phase === PHASE.end ? this.header.result : undefined;
  }

  skip(result = 0): void {
    this.checkChangeable();
    this.header.result = result;
    this.header.requests |= REQUEST.skip;
  }

  before(callback: Callback): void {
    this.checkWaitable('before', callback);
    if (this.phase !== PHASE.begin) throw new TypeError('before cannot be used from within before');
    this.beforeCallbacks.push(callback);
    this.header.requests |= REQUEST.before;
  }

  after(callback: Callback): void {
    this.checkRunning('after', callback);
    this.endCallbacks.push(callback);
    this.header.requests |= REQUEST.after;
  }

  waitAtMost(milliseconds: number): void {
    if (typeof milliseconds !== 'number' || !(milliseconds >= 0))
      refuse('a limit', milliseconds, 'a number of milliseconds');
    this.header.wait_limit_ns = BigInt(Math.round(Math.min(milliseconds * 1e6, 2 ** 62)));
    this.header.requests |= REQUEST.waitLimit;
  }

  /** Runs one phase, and tells whether there is more to do in a later one. */
  runPhase(event: Event, hook: Callback): boolean {
    this.event = event;
    this.header = event.operation;
    const { phase, endCallbacks } = this;
    const promised = endCallbacks.length;
    const callbacks =
      phase === PHASE.begin ? [hook] : phase === PHASE.before ? this.beforeCallbacks : endCallbacks;
    try {
      for (const callback of callbacks) refusePromise(callback(this as never));
      this.commit();
    } catch (error) {
      // What they asked for is undone with their other changes.
      endCallbacks.length = promised;
      this.rollBack();
      throw error;
    }
    return phase !== PHASE.end && this.beforeCallbacks.length + endCallbacks.length > 0;
  }

  toJSON(): unknown {
    const names = ['function', ...this.shownProperties(), 'stream', 'device', 'captured'];
    return Object.fromEntries(names.map((name) => [name, snapshot(Reflect.get(this, name))]));
  }

  protected abstract shownProperties(): string[];

  /** Puts changes that were kept here into the event. */
  protected commit(): void {
    // Most operations change the event directly.
  }

  protected rollBack(): void {
    // The event's own changes are dropped by the bridge.
  }

  protected get phase(): number {
    return this.header.phase;
  }

  protected has(flag: number): boolean {
    return (this.header.flags & flag) !== 0;
  }

  /** Reading the event throws once its hook has returned. */
  protected checkValid(): void {
    this.has(0);
  }

  protected checkChangeable(): void {
    if (this.has(OPERATION_FLAG.isInGraph))
      throw new TypeError(`a graph's ${'kernel' in this ? 'kernel' : 'copy or fill'} cannot be changed`);
    if (this.phase === PHASE.end) throw new TypeError('the call has been made already');
  }

  protected checkRunning(what: string, callback: unknown): void {
    requireFunction(callback, what);
    if (this.phase === PHASE.end) throw new TypeError(`${what} is too late: the call has been made already`);
    if (this.captured) {
      throw new Error(`${what} cannot be done: this is being captured into a graph, and does not run now`);
    }
  }

  /** Only hipx waits for the stream, between hooks: a wait in here could hold up the hooks of other threads. */
  protected readonly checkIdle = (): void => {
    if (this.captured)
      throw new Error('its memory cannot be reached while it is being captured into a graph');
    if (this.inGraph && (this.header.requests & REQUEST.after) === 0)
      throw new Error(
        "the memory of a graph's kernel can be reached only by snapshot, and that of its copy or fill in after(...)",
      );
    if (this.phase === PHASE.begin) {
      throw new Error('the GPU may still be using this memory: reach it in before(...) or after(...)');
    }
  };

  protected checkWaitable(what: string, callback: unknown): void {
    this.checkRunning(what, callback);
    if (this.has(OPERATION_FLAG.isInGraph)) {
      throw new Error(`${what} cannot be done: a graph does not stop for one of its kernels; use snapshot`);
    }
  }
}

/** Gives a function that takes each phase of each event. */
export function followPhases<Event extends OperationEvent>(
  create: (event: Event) => LiveOperation<Event>,
  hook: Callback,
): (event: Event) => void {
  const pending = new Map<number, LiveOperation<Event>>();
  let lastToken = 0;
  return (event) => {
    const header = event.operation;
    const token = Number(header.token);
    const operation = token ? pending.get(token) : create(event);
    if (Number(header.phase) === PHASE.end) pending.delete(token);
    if (!operation?.runPhase(event, hook) || token) return;
    pending.set(++lastToken, operation);
    header.token = BigInt(lastToken);
  };
}

export function listenInPhases<Event extends OperationEvent>(
  source: EventSource,
  create: (event: Event) => LiveOperation<Event>,
): HookHandle {
  return listen(source, followPhases(create, source.hook as Callback));
}
