// One line on a terminal that says how far a command is. Scripts that call the same functions see none.
import { isatty } from 'node:tty';

import { writeAll } from './standard-streams.js';

const INTERVAL_MS = 250;
const CLEAR_LINE = '\r\x1b[K';

let task: { readonly doing: string; due: number } | undefined;
let isShown = false;

/** Takes the line away, so that something else can be printed. */
export function clearProgress(): void {
  if (isShown) writeAll(2, CLEAR_LINE);
  isShown = false;
}

/** Without a `total`, the line has the count itself. */
export function reportProgress(done: number, total?: number): void {
  if (!task || performance.now() < task.due) return;
  task.due = performance.now() + INTERVAL_MS;
  isShown = true;
  const amount = total === undefined ? done : `${Math.min(100, Math.floor((100 * done) / total))}%`;
  writeAll(2, `${CLEAR_LINE}hipx: ${task.doing} ${amount}`);
}

/** Shows what `work` reports, if it takes a while. */
export async function withProgress<Result>(
  doing: string | undefined,
  work: () => Result | Promise<Result>,
): Promise<Result> {
  if (doing && isatty(2)) task = { doing, due: performance.now() + INTERVAL_MS };
  try {
    return await work();
  } finally {
    task = undefined;
    clearProgress();
  }
}
