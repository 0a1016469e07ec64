import { expect, it } from 'vitest';

import { openRecording } from '../../../../sdk/ts/tools.js';
import { compile, succeeded } from '../../../support/index.js';
import { runTools, script } from '../../gpu/events/harness.js';
import { diff, MATCH, record, recorded } from './recordings.js';

it("without probes, holds one launch's copies of a pool at a time, loses none, and says why it is slow", async () => {
  const [mebibytes, launches] = [36, 4];
  const program = [await compile('tools/record/pool.hip'), `${mebibytes}`, `${launches}`, '20000'];
  const { stdout, stderr } = succeeded(
    await record(program, { flags: ['--original-code', '--wait', '0'], timeout: 300_000 }),
  );
  expect(Number(stdout)).toBeLessThan(4 * mebibytes);
  expect(stderr.match(/recording is slow: a buffer of 36 MiB .* pool.*--kernel.*--max-buffer/g)).toHaveLength(
    1,
  );
  expect(stderr).toContain(`recorded ${launches + 1} launches`);
  expect(stderr).not.toMatch(/left out the|had not finished/);
}, 300_000);

it('without probes, has the GPU find the chunks of a pool that have changed', async () => {
  const program = [await compile('tools/record/pool.hip'), '40', '3', '0'];
  const { stdout, stderr, directory } = await record(program, { flags: ['--original-code'] });
  expect(stderr).toMatch(/^hipx: recorded 4 launches.*\n$/);
  expect(Number(stdout), 'MiB that the program grew by').toBeLessThan(10);
  const last = openRecording(directory).operations.findLast((each) => each.kind === 'launch');
  const { before, after } = last?.args[0]?.pointees[0] ?? {};
  expect([before, after].map((each) => each?.read(Int32Array, 1)[0])).toEqual([0, 1]);
  expect(await diff(directory, await recorded(program))).toMatchObject(MATCH);

  const spread = [program[0] ?? '', '17', '1', 'spread'];
  expect(
    await diff(await recorded(spread, { flags: ['--original-code'] }), await recorded(spread)),
  ).toMatchObject(MATCH);
});

it('does not count the copying of a snapshot against a limit on waiting', async () => {
  // The copies take far longer than the limit. The kernel may not end within it, but then both have begun.
  const tool = script(`onLaunch((launch) => {
    if (launch.index === 0) return;
    launch.waitAtMost(100);
    const start = performance.now();
    launch.snapshot(({ error }) => note(!error || performance.now() - start > 200));
  });`);
  expect((await runTools(tool, [await compile('tools/record/pool.hip'), '64', '1', '0'])).notes).toEqual([
    true,
  ]);
});
