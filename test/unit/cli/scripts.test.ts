// 'hipx/tools' and `hipx run SCRIPT`, from outside the checkout, with no ROCm and no build.
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { packageRoot } from '../../../sdk/ts/base/installation.js';
import { keptRecording } from '../../support/files.js';
import { runProcess, type RunResult, succeeded } from '../../support/process.js';
import { scratchDir } from '../../support/scratch.js';
import { fixtureFolder } from '../formats/trace/fixture.js';
import { hipx, hipxCommand, WITHOUT_ROCM as env } from '../without-rocm.js';

const [good, otherInput] = [keptRecording('good'), keptRecording('other-input')];

const runScript = (text: string, ...args: string[]): Promise<RunResult> =>
  runProcess(hipxCommand, ['run', 'script.ts', ...args], { cwd: scratchDir({ 'script.ts': text }), env });

it("reads a recording's operations, arguments and contents", async () => {
  const script = `
    import { type Launch, openRecording } from 'hipx/tools';
    const { operations } = openRecording(process.argv[2]);
    const launch = operations.filter((each): each is Launch => each.kind === 'launch')[2];
    const { before, after } = launch.args[0].pointees[0];
    const values = after.read();
    console.log(launch.name, launch.args[1].value, values.constructor.name, values.length, values[1]);
    console.log(...before.read(Float32Array, 2, 1));
    console.log(...operations.find(({ kind }) => kind === 'copy').data.read(Float32Array, 3));`;
  expect(await runScript(script, good)).toMatchObject({
    status: 0,
    stdout: 'advance 2 Float32Array 128 7\n5 6\n3 4 5\n',
    stderr: '',
  });
});

it("compares two recordings, with the command's results", async () => {
  const script = `
    import { compareRecordings, openRecording } from 'hipx/tools';
    const [a, b] = process.argv.slice(2);
    const comparison = compareRecordings(openRecording(a), b, { rtol: 0.01 });
    console.log(JSON.stringify(comparison));
    console.error([...comparison.lines()].join('\\n'));
    process.exitCode = comparison.verdict === 'different' ? 7 : 0;`;
  const { status, stdout, stderr } = await runScript(script, good, otherInput);
  const diff = ['diff', '--rtol', '0.01', good, otherInput];
  expect(status).toBe(7);
  expect(JSON.parse(stdout)).toEqual(JSON.parse((await hipx(...diff, '--json')).stdout));
  expect(stderr).toBe((await hipx(...diff)).stdout);
});

it.each(['perfetto', 'chrome', 'parquet'])('exports a trace to %s as the command does', async (format) => {
  const [trace, dir] = [fixtureFolder(), scratchDir()];
  const script = `
    import { openTrace } from 'hipx';
    import { exportTrace } from 'hipx/tools';
    const [trace, format, output] = process.argv.slice(2);
    console.log((await exportTrace(openTrace(trace), { format, output })).complete);`;
  expect(await runScript(script, trace, format, join(dir, 'ours'))).toMatchObject({ stdout: 'true\n' });
  succeeded(await hipx('export', trace, '-f', format, '-o', join(dir, 'theirs')));
  expect(readFileSync(join(dir, 'ours'))).toEqual(readFileSync(join(dir, 'theirs')));
});

it('is there for plain Node too, and keeps no file open', async () => {
  const cwd = scratchDir({
    'script.mjs': `
      import { compareRecordings, exportTrace, openRecording } from 'hipx/tools';
      const [a, b, trace] = process.argv.slice(2);
      for (let round = 0; round < 100; round++) {
        compareRecordings(a, b);
        openRecording(a).operations.find(({ kind }) => kind === 'copy').data.read();
      }
      await exportTrace(trace, { format: 'csv', output: 'csv' });`,
  });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(packageRoot, join(cwd, 'node_modules/hipx'));
  const command = ['-c', 'ulimit -n 64; exec "$@"', '-', process.execPath, 'script.mjs'];
  succeeded(await runProcess('sh', [...command, good, otherInput, fixtureFolder()], { cwd, env }));
  expect(readdirSync(join(cwd, 'csv'))).toContainEqual(expect.stringMatching(/kernel_trace\.csv$/));
});

it.each([
  [`tools.openRecording('/nonexistent')`, /script\.ts:2:\d+: .*no such file/],
  [`tools.compareRecordings({}, {})`, /given as its path/],
  [`tools.compareRecordings('a', 'b', { atol: -1 })`, /atol must be a number, 0 or more/],
  [`await tools.exportTrace('a', { format: 'xml', output: 'b' })`, /format must be one of perfetto/],
  [`await new Promise(() => {})`, /can never settle/],
])('ends with 125 and the cause after %s', async (statement, message) => {
  const { status, stderr } = await runScript(`import * as tools from 'hipx/tools';\n${statement};`);
  expect(stderr).toMatch(message);
  expect(status).toBe(125);
});
