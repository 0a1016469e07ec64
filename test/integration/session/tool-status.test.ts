// A tool can turn the program's success into a failure, and never the reverse.
import { beforeAll, describe, expect, it } from 'vitest';

import { compileText, hipx, needsInstalledRelease, type RunResult } from '../../support/index.js';
import { scriptTool } from '../hooks/tools.js';
import { lifecycleProgram } from './support.js';

let program: string;
beforeAll(async () => {
  program = await lifecycleProgram();
});

/** The program makes a call in each of two processes, prints "end", and ends with `status`. */
function under(tool: string, status: number, env: NodeJS.ProcessEnv = {}): Promise<RunResult> {
  return hipx(
    ['run', tool, '--', 'sh', '-c', `"$0" once >&2; "$0" once >&2; echo end; exit ${status}`, program],
    { env },
  );
}

const inHook = (code: string): string => `onEnter('hipGetErrorName', () => { ${code} });`;

describe('a tool that, as it loads,', () => {
  it.for([
    ['calls process.exit(0)', 'process.exit(0);', 125, /tool\.ts:1:\d+: process.exit\(0\) was called before/],
    [
      'calls it with a status',
      `import { exit } from 'node:process'; try { exit(4); } catch {}`,
      4,
      /exit\(4\)/,
    ],
    ['awaits what can never settle', 'await new Promise(() => {});', 125, /can never settle/],
    [
      'awaits beside a timer',
      'await new Promise(() => setInterval(() => {}, 1000));',
      125,
      /HIPX_HOOK_TIMEOUT/,
    ],
    [
      'throws from a timer',
      `await new Promise(() => setTimeout(() => { throw new Error('late'); }));`,
      125,
      /late/,
    ],
  ] as const)('%s keeps the program from starting', async ([, code, status, message], context) => {
    needsInstalledRelease(context, 'no runtime takes part');
    const result = await under(scriptTool(code), 0, { HIPX_HOOK_TIMEOUT: '1' });
    expect(result).toMatchObject({ status, stdout: '' });
    expect(result.stderr).toMatch(message);
  });
});

describe('a tool that later', () => {
  it.for([
    ['exits in a hook', inHook(`log('once'); process.exit(0);`), 3, 3, 'once\nend\nlast\n'],
    ['exits with a status in a hook', inHook('process.exit(4);'), 0, 4],
    ['exits in a timer', 'setTimeout(() => process.exit(0));', 3, 3],
    ['exits in onFinish', 'onFinish(() => process.exit(4));', 3, 3],
    [
      'exits with 256 while onFinish waits',
      'onFinish(() => new Promise(() => setInterval(() => process.exit(256), 1)));',
      0,
      1,
    ],
    [
      "exits in a listener for 'exit'",
      `process.on('exit', () => { process.exitCode = 0; process.exit(); });`,
      3,
      3,
    ],
    ['sets process.exitCode', 'onFinish(() => { process.exitCode = 4; });', 0, 4],
    ['throws in onFinish', `onFinish(() => { throw new Error('no'); });`, 0, 125],
    ['leaves a rejection unhandled', `onFinish(() => void Promise.reject(new Error('no')));`, 0, 125],
    ['has an onFinish that can never settle', 'onFinish(() => new Promise(() => {}));', 0, 125],
  ] as const)('%s', async ([, code, ofProgram, status, stdout = 'end\nlast\n'], context) => {
    needsInstalledRelease(context, "it is the launcher's work");
    expect(await under(scriptTool(`${code} onFinish(() => log('last'));`), ofProgram)).toMatchObject({
      status,
      stdout,
    });
  });

  it.for([
    ['blocks', 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)', 3, 3],
    ['awaits beside a timer', 'new Promise(() => setInterval(() => {}, 100))', 0, 125],
  ] as const)('has an onFinish that %s for ever', async ([, code, ofProgram, status], context) => {
    needsInstalledRelease(context, "it is the launcher's work");
    const result = await under(scriptTool(`onFinish(() => ${code});`), ofProgram, { HIPX_HOOK_TIMEOUT: '2' });
    expect(result.status).toBe(status);
    expect(result.stderr).toContain('the tools have not finished after 2 s');
  });

  it('is slow, but writes or says so, is waited for', async (context) => {
    needsInstalledRelease(context, "it is the launcher's work");
    const tool = scriptTool(`import { withoutTimeLimit } from 'hipx';
      import { setTimeout } from 'node:timers/promises';
      onFinish(async () => { for (let line = 0; line < 30; line++) await setTimeout(100, console.error('.'.repeat(1024))); });
      onFinish(() => withoutTimeLimit(() => setTimeout(3000)));`);
    expect((await under(tool, 0, { HIPX_HOOK_TIMEOUT: '2' })).status).toBe(0);
  });
});

it.for([
  ['lacks a symbol', 'int absent(); int value = absent();', /cannot load a tool: .*absent/],
  [
    'throws in its init',
    '#include <hipx/tool.hpp>\nstatic void init() { throw 1; }\nHIPX_TOOL(init);',
    /threw/,
  ],
] as const)('a C++ tool that %s fails the run, after the program has run', async ([, source, message]) => {
  const tool = await compileText('broken.cpp', source, { kind: 'library', link: ['hipx'] });
  const result = await under(tool, 0);
  expect(result).toMatchObject({ status: 125, stdout: 'end\n' });
  expect(result.stderr).toMatch(message);
  expect((await under(tool, 3)).status).toBe(3);
});
