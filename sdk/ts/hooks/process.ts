// The process whose hook is running.
import { entryOf } from '../base/group.js';
import { waitingThread } from '../bridge/waiting-thread.js';

export interface HookedProcess {
  readonly pid: number;
}

const processes = new Map<number, HookedProcess>();

/** The same object in all of a process's hooks, so it can be a key. After `exec` the pid stays, and this is new. */
export function currentProcess(): HookedProcess {
  const { pid, connection } = waitingThread('currentProcess');
  return entryOf(processes, connection, () => ({ pid }));
}

/**
 * Other threads' hooks usually run while a hook's call into the program lasts. Within `work` they wait, so it must not
 * call HIP, whose locks one of them may hold.
 */
export function withoutOtherHooks<T>(work: () => T): T {
  const thread = waitingThread('withoutOtherHooks');
  const { isAlone } = thread;
  thread.isAlone = true;
  try {
    return work();
  } finally {
    thread.isAlone = isAlone;
  }
}
