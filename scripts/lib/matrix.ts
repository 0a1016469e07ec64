// Tests one release after another, and sums up.
import { report } from '../../sdk/ts/setup/build-step.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { DownloadError } from './releases.js';

export interface Outcome {
  release: string;
  verdict: 'passed' | 'failed' | 'skipped';
  reason?: string;
}

/** `test` sets the release up and gives vitest's status. Only a failed download excuses a release. */
export async function testRelease(release: string, test: () => Promise<number>): Promise<Outcome> {
  try {
    return { release, verdict: (await test()) === 0 ? 'passed' : 'failed' };
  } catch (error) {
    if (!(error instanceof HipxError)) throw error;
    report(error.message);
    const verdict = error instanceof DownloadError ? 'skipped' : 'failed';
    return { release, verdict, reason: error.message.split('\n')[0] };
  }
}

export function summarize(outcomes: readonly Outcome[]): { text: string; status: number } {
  const lines = outcomes.map(
    ({ release, verdict, reason }) => `${release}: ${verdict}${reason ? ` (${reason})` : ''}`,
  );
  return { text: lines.join('\n'), status: outcomes.some(({ verdict }) => verdict === 'failed') ? 1 : 0 };
}
