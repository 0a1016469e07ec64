import { awaitTool, NeverSettles, noteToolFailure, ToolExit } from '../base/tool-status.js';
import { hasHost, host } from '../bridge/host.js';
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

export async function runFinishCallbacks(end: ProgramEnd): Promise<void> {
  for (const { run } of callbacks) {
    try {
      await awaitTool(() => run(end));
    } catch (error) {
      if (error instanceof NeverSettles) warn('an onFinish hook waits for a promise that can never settle');
      else if (!(error instanceof ToolExit)) warn(describeFailure('the onFinish hook threw', error));
      if (!(error instanceof ToolExit)) noteToolFailure();
    }
    if (hasHost()) host().noteProgress();
  }
  // Node reports a rejection that nobody handles only once its loop has run.
  await new Promise((resolve) => setImmediate(resolve));
}
