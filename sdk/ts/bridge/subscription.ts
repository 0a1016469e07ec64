import { describeFailure, ThreadEnded, userFrames, warn } from '../base/messages.js';
import { ToolExit } from '../base/tool-status.js';
import type { SubscriptionKind } from './addon.js';
import { host, type Receiver } from './host.js';

/** Removes a hook. Dropping it removes nothing. */
export interface HookHandle {
  remove(): void;
}

/** What a hook may return: anything but a promise, since the call cannot wait for one. */
export type Synchronous = void | null | boolean | number | bigint | string | (object & { then?: never });

export interface Terms {
  readonly kind: SubscriptionKind;
  /** For messages: "onEnter(hipMalloc)". */
  readonly title: string;
  readonly functions?: readonly number[];
  readonly native?: number;
  readonly options?: string;
}

const AFTER_ALL_TOOLS = 0xffffffff;
let loadingTool = AFTER_ALL_TOOLS;
let lastId = 0;

/** Hooks that are registered meanwhile take their place at this position of HIPX_TOOLS. */
export async function asTool(position: number, load: () => Promise<unknown>): Promise<void> {
  loadingTool = position;
  try {
    await load();
  } finally {
    loadingTool = AFTER_ALL_TOOLS;
  }
}

/** One registered hook: installed in every process, and reported once if it misbehaves. */
export class Subscription implements HookHandle {
  /** Its place in the channel. */
  readonly entry: number;
  private readonly id = ++lastId;
  private readonly place = userFrames(new Error().stack)[0];
  private hasFailed = false;

  constructor(
    private readonly terms: Terms,
    receiver: Receiver,
  ) {
    const { addon, layout, receivers } = host();
    this.entry = addon.subscribe({
      id: this.id,
      kind: layout.kinds[terms.kind],
      tool: loadingTool,
      native: terms.native ?? 0,
      functions: terms.functions ?? [],
      options: terms.options ?? '',
      description: this.describe(),
    });
    receivers.set(this.id, receiver);
  }

  readonly remove = (): void => {
    if (host().receivers.delete(this.id)) host().addon.unsubscribe(this.entry);
  };

  describe(): string {
    return `${this.place ? `${this.place}: ` : ''}the ${this.terms.title} hook`;
  }

  reportFailure(error: unknown): void {
    if (error instanceof ToolExit) {
      warn(
        `${describeFailure('', error, this.place)}, which removes the ${this.terms.title} hook; hipx itself goes on`,
      );
      return this.remove();
    }
    const what = `the ${this.terms.title} hook ${error instanceof ThreadEnded ? 'was cut short' : 'threw'}`;
    if (!this.hasFailed) warn(describeFailure(what, error, this.place));
    this.hasFailed = true;
  }
}

/** A JavaScript tool has no type checker to stop it. */
export function refusePromise(returned: unknown): void {
  if (!(returned instanceof Promise)) return;
  returned.catch(() => undefined);
  throw new TypeError('a hook cannot be async, since the call does not wait for a promise');
}

export function requireFunction(hook: unknown, title: string): void {
  if (typeof hook !== 'function') throw new TypeError(`${title} needs a function to call`);
  if (hook.constructor.name === 'AsyncFunction') {
    throw new TypeError(`the ${title} hook cannot be async, since the call does not wait for a promise`);
  }
}
