// Whether `stats` and the exports stream. It takes minutes, and needs 3 GB of disk.
import { rmSync } from 'node:fs';
import { join } from 'node:path';

import {
  benchProgram,
  compile,
  hipxCommand,
  hipxOnGpu,
  measureUsage,
  type Row,
  scratchDir,
  succeeded,
  type Usage,
} from './harness/index.js';

const [FEW, MANY] = [2_000_000, 20_000_000];
const READERS = ['stats', 'perfetto', 'chrome', 'csv', 'parquet'];
const TIME_LIMIT_MS = 900_000;

async function usagesFor(program: string, calls: number): Promise<Usage[]> {
  const folder = scratchDir();
  succeeded(await hipxOnGpu(['trace', '-o', folder], [program, String(calls), '1']));
  const usages: Usage[] = [];
  for (const reader of READERS) {
    const output = reader === 'csv' ? join(folder, 'csv') : '/dev/null';
    const verb = reader === 'stats' ? ['stats', folder] : ['export', folder, '-f', reader, '-o', output];
    usages.push(await measureUsage([hipxCommand, ...verb], { timeout: TIME_LIMIT_MS }));
  }
  rmSync(folder, { recursive: true });
  return usages;
}

export default async function traceMemory(): Promise<Row[]> {
  const program = await compile(benchProgram('trace_calls.cpp'), { link: ['hip'], libraries: ['pthread'] });
  const [few, many] = [await usagesFor(program, FEW), await usagesFor(program, MANY)];
  return READERS.flatMap((reader, index): Row[] => [
    {
      figure: `Peak memory of ${reader}, for 20 million records`,
      unit: 'MiB',
      ours: many[index]?.peakMiB ?? NaN,
      peer: { name: 'for 2 million', value: few[index]?.peakMiB ?? NaN },
      aim: { ratioAtMost: 1.5 },
    },
    {
      figure: `Speed of ${reader}`,
      unit: 'million records/s',
      ours: MANY / (many[index]?.seconds ?? NaN) / 1e6,
    },
  ]);
}
