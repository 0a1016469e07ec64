import { host } from '../bridge/host.js';

/**
 * Runs slow work inside a hook, such as a compiler, without its being taken for a hang. In `onFinish` the work
 * may be async.
 */
export function withoutTimeLimit<T>(work: () => T): T {
  const resume = (): void => host().addon.pauseWatch(false);
  let outcome: T | undefined;
  host().addon.pauseWatch(true);
  try {
    return (outcome = work());
  } finally {
    if (outcome instanceof Promise) outcome.then(resume, resume);
    else resume();
  }
}
