import { checkedInteger } from '../api/scalars.js';
import { waitingThread } from '../bridge/waiting-thread.js';
import { native } from './functions.js';

/** Ends the process whose hook is running, after flushing its stdout. No exit handler runs. */
export function endProcess(status: number): void {
  const checked = Number(checkedInteger(status, 8, false, 'a status'));
  waitingThread('endProcess');
  try {
    native.hipx_end_process(checked);
  } catch {
    // It never answers.
  }
}
