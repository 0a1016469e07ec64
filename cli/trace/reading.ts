// What the verbs that read a trace have in common.
import { warn } from '../../sdk/ts/base/messages.js';
import { reportProgress, withProgress } from '../../sdk/ts/base/progress.js';
import type { ReadOptions } from '../../sdk/ts/formats/trace/merge.js';
import type { SavedTrace } from '../../sdk/ts/formats/trace/trace.js';
import { ignoreClosedOutput } from '../print.js';

const MAX_PROBLEMS_SHOWN = 10;

/** Runs `read`, with progress on a terminal if it takes a while. Then says what the trace lacks. */
export async function readTrace(
  trace: SavedTrace,
  doing: string | undefined,
  read: (options: ReadOptions) => unknown,
): Promise<void> {
  const total = trace.sources.reduce((sum, { file }) => sum + file.size, 0);
  let done = 0;
  const onProgress = (bytes: number): void => reportProgress((done += bytes), total);
  try {
    await withProgress(doing, () => read({ transient: true, onProgress }));
  } catch (error) {
    return ignoreClosedOutput(error);
  }
  const { problems } = trace;
  for (const problem of problems.slice(0, MAX_PROBLEMS_SHOWN)) warn(problem);
  if (problems.length > MAX_PROBLEMS_SHOWN)
    warn(`and ${problems.length - MAX_PROBLEMS_SHOWN} more such problems`);
}
