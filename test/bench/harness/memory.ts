import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, type RunOptions, scratchDir, succeeded } from '../../support/index.js';

export interface Usage {
  seconds: number;
  cpuSeconds: number;
  /** The most that was resident in the command, or in any one process that it waited for. */
  peakMiB: number;
}

export async function measureUsage(command: readonly string[], options: RunOptions = {}): Promise<Usage> {
  const figures = join(scratchDir(), 'usage');
  succeeded(await run('time', ['--format=%e %M %U %S', `--output=${figures}`, '--', ...command], options));
  const [seconds = NaN, peakKiB = NaN, user = NaN, system = NaN] = readFileSync(figures, 'utf8')
    .split(' ')
    .map(Number);
  return { seconds, cpuSeconds: user + system, peakMiB: peakKiB / 1024 };
}
