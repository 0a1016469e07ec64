import { join } from 'node:path';

import { beforeAll, expect, it } from 'vitest';

import { compile, gpu, hipxCommand, run, scratchDir, scratchFile, succeeded } from '../../support/index.js';
import { recorded } from './record/recordings.js';

/** With this clock, everything takes long on any machine. */
const HASTY_CLOCK = 'let now = 0; performance.now = () => (now += 300);';

let env: Record<string, string>;

beforeAll(async () => {
  const program = await compile('tools/record/solver.hip');
  env = {
    NODE_OPTIONS: `--require ${scratchFile('clock.cjs', HASTY_CLOCK)}`,
    HIPX: hipxCommand,
    PROGRAM: program,
    RECORDING: await recorded([program]),
  };
});

it.each([
  ['diff "$RECORDING" "$RECORDING"', /comparing 50%/],
  [`replay "$RECORDING" --launch 1 --repeat 4${gpu.physical ? '' : ' --vgpu'}`, /replaying 75%/],
  ['repro "$RECORDING" --launch 6 -o "$OUT"', /writing \d+%/],
  ['dump -o "$OUT" "$PROGRAM"', /reading code object 1/],
])('hipx %s shows progress on a terminal, takes it away, and shows none elsewhere', async (args, shown) => {
  const command = `"$HIPX" ${args}`;
  const options = (): { env: typeof env } => ({ env: { ...env, OUT: join(scratchDir(), 'out') } });
  const { stdout } = succeeded(await run('script', ['-qec', command, '/dev/null'], options()));
  expect(stdout).toMatch(shown);
  expect(stdout.split('\r\x1b[K').at(-1)).not.toMatch(/%|reading/);
  expect(succeeded(await run('sh', ['-c', command], options())).stderr).not.toMatch(shown);
});
