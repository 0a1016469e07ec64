// What the verbs that read a trace have in common.
import { isatty } from 'node:tty';

import { warn } from '../../sdk/ts/base/messages.js';
import { writeAll } from '../../sdk/ts/base/standard-streams.js';
import type { ReadOptions } from '../../sdk/ts/formats/trace/merge.js';
import type { SavedTrace } from '../../sdk/ts/formats/trace/trace.js';
import { HipxError } from '../../sdk/ts/base/error.js';

const PROGRESS_INTERVAL_MS = 250;
const MAX_PROBLEMS_SHOWN = 10;
const CLEAR_LINE = '\r\x1b[K';

/** Runs `read`, with progress on a terminal if it takes a while. Then says what the trace lacks. */
export async function readTrace(
  trace: SavedTrace,
  doing: string | undefined,
  read: (options: ReadOptions) => unknown,
): Promise<void> {
  const total = trace.sources.reduce((sum, { file }) => sum + file.size, 0);
  const progress = { done: 0, due: performance.now() + PROGRESS_INTERVAL_MS, isShown: false };
  const onProgress = (bytes: number): void => {
    progress.done += bytes;
    if (performance.now() < progress.due) return;
    Object.assign(progress, { due: performance.now() + PROGRESS_INTERVAL_MS, isShown: true });
    writeAll(2, `${CLEAR_LINE}hipx: ${doing} ${Math.min(100, Math.floor((100 * progress.done) / total))}%`);
  };
  try {
    await read({ transient: true, onProgress: doing && isatty(2) ? onProgress : undefined });
  } catch (error) {
    return ignoreClosedOutput(error);
  } finally {
    if (progress.isShown) writeAll(2, CLEAR_LINE);
  }
  const { problems } = trace;
  for (const problem of problems.slice(0, MAX_PROBLEMS_SHOWN)) warn(problem);
  if (problems.length > MAX_PROBLEMS_SHOWN)
    warn(`and ${problems.length - MAX_PROBLEMS_SHOWN} more such problems`);
}

/** Throws the error again, unless it only says that the reader has left, as in `hipx show DIR | head`. */
export function ignoreClosedOutput(error: unknown): void {
  const { code, syscall, message } = error as NodeJS.ErrnoException;
  if (code !== 'EPIPE')
    throw syscall === 'write' ? new HipxError(`cannot write the output: ${message}`) : error;
}
