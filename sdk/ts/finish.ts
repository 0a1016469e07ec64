import type { HookHandle } from './bridge/subscription.js';
import { describeFailure, warn } from './messages.js';

/** How the program ended: with a status, or by a signal. */
export interface ProgramEnd {
  readonly status: number | null;
  readonly signal: NodeJS.Signals | null;
}

const callbacks = new Set<{ run: (end: ProgramEnd) => unknown }>();

/** Calls `callback` when the program has ended and all observed calls are delivered. It may be async. */
export function onFinish(callback: (end: ProgramEnd) => unknown): HookHandle {
  if (typeof callback !== 'function') throw new TypeError('onFinish needs a function to call');
  const entry = { run: callback };
  callbacks.add(entry);
  return {
    remove() {
      callbacks.delete(entry);
    },
  };
}

export async function runFinishCallbacks(end: ProgramEnd): Promise<void> {
  for (const { run } of callbacks) {
    try {
      await run(end);
    } catch (error) {
      warn(describeFailure('the onFinish hook threw', error));
    }
  }
}
