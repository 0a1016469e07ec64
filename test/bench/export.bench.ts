// How long the exports take, beside `stats`.
import { rmSync } from 'node:fs';
import { join } from 'node:path';

import {
  benchProgram,
  compile,
  hipxCommand,
  hipxOnGpu,
  interleavedMedians,
  measureUsage,
  type Row,
  scratchDir,
  succeeded,
} from './harness/index.js';

const CALLS = 4_000_000;
const FORMATS = ['perfetto', 'chrome', 'csv', 'parquet'];

async function rowsFor(source: string, calls: string, rounds: number): Promise<Row[]> {
  const program = await compile(benchProgram(source), { link: ['hip'], libraries: ['pthread'] });
  const folder = scratchDir();
  const [trace, output] = [join(folder, 'trace'), join(folder, 'output')];
  succeeded(await hipxOnGpu(['trace', '-o', trace], [program, String(CALLS), '1']));
  const cpuTime = (words: readonly string[]) => async (): Promise<number> => {
    const { cpuSeconds } = await measureUsage([hipxCommand, ...words], { timeout: 300_000 });
    rmSync(output, { recursive: true, force: true });
    return 1000 * cpuSeconds;
  };
  const exports = FORMATS.map(
    (name) => [name, cpuTime(['export', trace, '-f', name, '-o', output])] as const,
  );
  const times = await interleavedMedians<string>(
    { stats: cpuTime(['stats', trace]), ...Object.fromEntries(exports) },
    { rounds, warmUp: 0 },
  );
  rmSync(folder, { recursive: true });
  return FORMATS.map((format) => ({
    figure: `\`export -f ${format}\` on 4 million ${calls}`,
    unit: 'ms of CPU',
    ours: times[format] ?? NaN,
    peer: { name: '`stats`', value: times.stats ?? NaN },
    aim: { ratioAtMost: 5 },
  }));
}

export default async function exporting(): Promise<Row[]> {
  return [
    ...(await rowsFor('trace_calls.cpp', 'calls that repeat', 5)),
    ...(await rowsFor('varied_calls.cpp', 'calls that all differ', 1)),
  ];
}
