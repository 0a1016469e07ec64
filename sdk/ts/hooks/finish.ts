import type { HookHandle } from '../bridge/subscription.js';
import { describeFailure, warn } from '../base/messages.js';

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

/** Node would end with a status of its own if a callback waited for something that can no longer happen. */
async function unlessStuck(outcome: unknown): Promise<void> {
  let giveUp = (): void => undefined;
  const stuck = new Promise((resolve) => {
    giveUp = () => {
      warn('an onFinish hook waits for a promise that can never settle');
      // Only if its loop has run again does Node give the next 'beforeExit'.
      setImmediate(resolve);
    };
  });
  process.once('beforeExit', giveUp);
  await Promise.race([outcome, stuck]).finally(() => process.off('beforeExit', giveUp));
}

export async function runFinishCallbacks(end: ProgramEnd): Promise<void> {
  for (const { run } of callbacks) {
    try {
      await unlessStuck(run(end));
    } catch (error) {
      warn(describeFailure('the onFinish hook threw', error));
    }
  }
}
