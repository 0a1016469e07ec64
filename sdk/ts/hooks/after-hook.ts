import { describeFailure, warn } from '../base/messages.js';
import { host } from '../bridge/host.js';
import { requireFunction } from '../bridge/subscription.js';
import { waitingThread } from '../bridge/waiting-thread.js';

let hasFailed = false;

/**
 * Calls `work` as soon as the running hook has returned and its thread has gone on, so that the two run side by side.
 * Further hooks wait for it, and it cannot reach the program.
 */
export function afterHook(work: () => void): void {
  requireFunction(work, 'afterHook');
  waitingThread('afterHook');
  host().afterHooks.push(() => {
    try {
      work();
    } catch (error) {
      if (!hasFailed) warn(describeFailure('the work of afterHook threw', error));
      hasFailed = true;
    }
  });
}
