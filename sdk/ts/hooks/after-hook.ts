import { host } from '../bridge/host.js';
import { refusePromise, requireFunction, type Synchronous } from '../bridge/subscription.js';
import { waitingThread } from '../bridge/waiting-thread.js';

/**
 * Calls `work` as soon as the running hook has returned and its thread has gone on, so that the two run side by side.
 * Further hooks wait for it, and it cannot reach the program. What it throws is reported as the hook's.
 */
export function afterHook(work: () => Synchronous): void {
  requireFunction(work, 'afterHook');
  const { subscription } = waitingThread('afterHook');
  host().afterHooks.push(() => {
    try {
      refusePromise(work());
    } catch (error) {
      subscription.reportFailure(error);
    }
  });
}
