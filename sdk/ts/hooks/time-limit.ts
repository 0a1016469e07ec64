import { host } from '../bridge/host.js';

/** Runs slow work inside a hook, such as a compiler, without its being taken for a hang. */
export function withoutTimeLimit<T>(work: () => T): T {
  host().addon.pauseWatch(true);
  try {
    return work();
  } finally {
    host().addon.pauseWatch(false);
  }
}
