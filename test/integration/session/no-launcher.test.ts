// HIPX_TOOLS with no `hipx run`: the library starts Node itself.
import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { beforeAll, describe, expect, it } from 'vitest';

import {
  compile,
  compileText,
  hipxCommand,
  run,
  type RunOptions,
  scratchDir,
  scratchFile,
  sdkLibrary,
  start,
} from '../../support/index.js';
import { lifecycleProgram, lines, PATIENTLY, PROBE_TOOL, probeTool, processState } from './support.js';

let program: string;
beforeAll(async () => {
  program = await lifecycleProgram();
});

function preloaded(tools = probeTool(), env: NodeJS.ProcessEnv = {}): RunOptions {
  return { env: { LD_PRELOAD: sdkLibrary, HIPX_TOOLS: tools, HIPX_BUILD_DIR: undefined, ...env } };
}

function toolThatTellsItsPid(more = ''): string {
  return scratchFile('tool.ts', `${PROBE_TOOL}; console.log('host', process.pid); ${more}`);
}

describe('ways to name the library', () => {
  it('preloaded: output is complete and in order when the program ends', async () => {
    const out = join(scratchDir(), 'out');
    const slow = `onFinish(async () => { await new Promise((done) => setTimeout(done, 300)); console.log('late'); })`;
    const cwd = scratchDir({ 'a.ts': PROBE_TOOL + slow });
    const script = '"$0" buffered 7 > "$1"; echo "status $?"; cat "$1"';
    const result = await run('sh', ['-c', script, program, out], { ...preloaded('a.ts'), cwd });
    expect(result).toMatchObject({
      stdout: lines('status 7', 'main: hooked', 'finished: 1 calls, 7', 'late'),
      stderr: '',
    });
  });

  it('linked, with a script and a library named from the working directory', async () => {
    const linked = await compile('session/lifecycle.c', { link: ['hipx', 'hip'] });
    const source = `#include <stdio.h>\n__attribute__((constructor)) static void hello(void) { puts("b.so"); }`;
    const cwd = scratchDir({ 'a.ts': PROBE_TOOL });
    copyFileSync(await compileText('b.c', source, { kind: 'library' }), join(cwd, 'b.so'));
    const result = await run(linked, ['buffered'], { cwd, env: { HIPX_TOOLS: 'a.ts:b.so' } });
    expect(result).toMatchObject({
      stdout: lines('b.so', 'main: hooked', 'finished: 1 calls, 0'),
      stderr: '',
    });
  });

  it('in HSA_TOOLS_LIB, from the end of hsa_init', async () => {
    const source = `#include <hip/hip_runtime_api.h>
      int main(void) { void* p; return hipInit(0) || hipMalloc(&p, 8) != hipErrorOutOfMemory; }`;
    const tool = `import { onEnter, onFinish } from 'hipx';
      onEnter('hipMalloc', (_, call) => call.skip(2));
      onFinish(() => console.log('finished'));`;
    const env = { HSA_TOOLS_LIB: sdkLibrary, HIPX_TOOLS: scratchFile('tool.ts', tool) };
    const result = await run(await compileText('late.c', source, { link: ['hip'] }), [], { vgpu: 1, env });
    expect(result).toMatchObject({ status: 0, stdout: 'finished\n', stderr: '' });
  });
});

describe('the program', () => {
  it.each([[[]], [['as a subreaper']]])('sees no child, and no change to its state %j', async (args) => {
    const result = await run(program, ['unaware', ...args], preloaded());
    expect(result).toMatchObject({
      status: 0,
      stdout: lines('main: hooked', 'finished: 2 calls, 0'),
      stderr: '',
    });
  });

  it('shares one host with its forked children, even those from before its first call', async () => {
    const { stdout } = await run(program, ['forks'], preloaded());
    const pair = ['child: hooked', 'parent: hooked'];
    expect(stdout).toBe(lines(...pair, ...pair, 'finished: 4 calls, 0'));
  });

  it('gets a new host after exec', async () => {
    const { stdout } = await run(program, ['execs', program, 'once', '4'], preloaded());
    expect(stdout.trimEnd().split('\n').sort()).toEqual([
      'before exec: hooked',
      'finished: 1 calls, 4',
      'finished: 1 calls, null',
      'main: hooked',
    ]);
  });

  it('keeps its hooks for the clean-up after Ctrl-C', async () => {
    const running = start(program, ['interactive'], preloaded());
    const [, pid] = await running.waitFor(/ready (\d+)/);
    process.kill(-Number(pid), 'SIGINT');
    const { status, stdout } = await running.finished;
    expect(status).toBe(5);
    expect(stdout).toContain(lines('clean-up: hooked', 'finished: 2 calls, 5'));
  });

  it('does not wait for ever for onFinish', async () => {
    const tool = toolThatTellsItsPid(
      'onFinish(() => { for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); })',
    );
    const result = await run(program, ['once', '6'], preloaded(tool, { HIPX_HOOK_TIMEOUT: '4' }));
    expect(result.status).toBe(6);
    expect(result.stderr).toMatch(/^hipx: the tools have not (finished|loaded) after 4 s/);
  });

  it('runs bare, and says why, if a tool is broken', async () => {
    const result = await run(
      program,
      ['once'],
      preloaded(scratchFile('bad.ts', '\nthrow new Error("oops");')),
    );
    expect(result).toMatchObject({ status: 0, stdout: 'main: bare\n' });
    expect(result.stderr).toMatch(
      /^hipx: \S*bad.ts:2:\d+: oops\nhipx: process \d+ runs without TypeScript hooks\n$/,
    );
  });
});

describe('the host', () => {
  it('has no hipx in it, and is gone once the program is killed', async () => {
    const running = start(program, ['interactive'], preloaded(toolThatTellsItsPid()));
    const [, host, pid] = await running.waitFor(/host (\d+)[^]*ready (\d+)/);
    expect(readFileSync(`/proc/${host}/maps`, 'utf8')).not.toContain('libhipx_sdk');
    process.kill(Number(pid), 'SIGKILL');
    const { stdout, stderr } = await running.finished;
    expect([stderr, stdout.split('\n').at(-2)]).toEqual(['', 'finished: 1 calls, null']);
    await expect.poll(() => processState(Number(host)), PATIENTLY).toBeUndefined();
  });

  it('is gone if the program is killed while a tool hangs in loading', async () => {
    const running = start(program, ['once'], preloaded(toolThatTellsItsPid('for (;;);')));
    const [, host] = await running.waitFor(/host (\d+)/);
    running.child.kill('SIGKILL');
    await expect.poll(() => processState(Number(host)), PATIENTLY).toBeUndefined();
  });

  it('is looked for on PATH by a library that was copied, which says so if there is none', async () => {
    const copy = join(scratchDir(), 'lib/libhipx_sdk.so');
    mkdirSync(dirname(copy));
    copyFileSync(sdkLibrary, copy);
    const env = { LD_PRELOAD: copy, HIPX_TOOLS: probeTool() };
    const found = await run(program, ['once'], {
      env: { ...env, PATH: `${dirname(hipxCommand)}:${process.env.PATH}` },
    });
    expect(found.stdout).toContain('main: hooked');
    const missing = await run(program, ['once'], { env: { ...env, PATH: '/nowhere' } });
    expect(missing).toMatchObject({ status: 0, stdout: 'main: bare\n' });
    expect(missing.stderr).toMatch(/need the hipx command, which is neither in .* nor on PATH\n$/);
  });
});
