// The command, on recordings of test/programs/tools/record/solver.hip that the first version made with ROCm 5.2.
// Every later version must read them: never make them anew.
import { statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { fileIn, keptRecording } from '../../support/files.js';
import { runProcess } from '../../support/process.js';
import { recordBoth, SimulatedRun } from '../tools/diff/simulated-run.js';
import { hipx, hipxCommand } from '../without-rocm.js';

const [good, otherInput] = [keptRecording('good'), keptRecording('other-input')];

it('lists and compares the first recordings, without ROCm', async () => {
  const listing = (await hipx('show', good)).stdout;
  expect(listing).toMatch(/^# Recording \(virtual GPU\): .*solver/);
  expect(listing).toContain(
    '  Arg 0 (float*): allocation #0, 512 bytes, 128 float values changed (first: idx 0: 3 -> 4)\n',
  );
  expect(await hipx('diff', good, good)).toMatchObject({
    status: 0,
    stdout: 'Traces match exactly!\n\nNote: A and B ran on the virtual GPU\n',
  });
  const { status, stdout } = await hipx('diff', '--json', '--first', good, otherInput);
  const data = { type: 'float', count: 1, first: { index: 5, a: '8', b: '0.25' } };
  expect(JSON.parse(stdout)).toMatchObject({
    firstDivergence: { cause: 'copy' },
    differences: [{ number: 1, data }],
  });
  expect(status).toBe(1);
});

it.each([
  [[good, '/nonexistent'], 'there is no such file or folder'],
  [[good, join(good, 'solver.contents')], 'is not a hipx trace'],
  [[good], "missing required argument 'B'"],
  [['--atol', '-1', good, good], 'It must be a number, 0 or more'],
  [['--type', 'flaot', good, good], 'TYPE is one of half'],
])('ends with 2 in trouble: %#', async (args, message) => {
  expect(await hipx('diff', ...args)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message) as unknown,
  });
});

it("accepts what was left out only with --partial, and prints a kernel's name as text", async () => {
  const both = recordBoth((run) =>
    run.launch('evil\x1b[2J\n\x9b\u202e', [run.alloc(4)], undefined, { leftOut: 'not chosen' }),
  );
  expect((await hipx('diff', ...both)).status).toBe(2);
  expect(await hipx('diff', '--partial', ...both)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('(evil\\x1b[2J\\x0a\\x9b\\u202e)') as unknown,
  });
  expect((await hipx('diff', '--json', ...both)).stdout).toContain('"evil\\u001b[2J\\n\\u009b\\u202e"');
});

it('does not call two empty recordings the same, even with --partial', async () => {
  expect(await hipx('diff', '--partial', ...recordBoth((run) => run.alloc(4)))).toMatchObject({
    status: 2,
    stdout: expect.stringMatching(/^Nothing to compare/) as unknown,
  });
});

it.each([
  ['a reader that has left', 'exec > >(true); wait $!', [good, otherInput], 1],
  ['a full disk', 'exec > /dev/full', [good, otherInput], 2],
  ['a full disk', 'exec > /dev/full', ['--help'], 2],
])('keeps to its statuses with %s', async (_, redirection, args, status) => {
  const script = `${redirection}; exec "$0" diff "$@"`;
  expect(await runProcess('bash', ['-c', script, hipxCommand, ...args])).toMatchObject({ status });
});

it('says what is wrong with the files that it lists', async () => {
  const run = new SimulatedRun();
  run.alloc(4);
  const directory = run.finish();
  const records = fileIn(directory, '.hipx');
  truncateSync(records, statSync(records).size - 8);
  writeFileSync(join(directory, 'other.hipx'), 'text');
  const { stdout, stderr } = await hipx('show', directory);
  expect(stderr).toMatch(/other.hipx is not a hipx trace\n.*it is cut short/);
  expect(stdout).toMatch(/Allocation #0.*\nThe recording was cut short/);
});
