// The program waits for a launcher that is busy, but not for one that is stopped or dead.
import { readdirSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';

import { beforeAll, describe, expect, it } from 'vitest';

import {
  compile,
  compileText,
  hipx,
  hipxCommand,
  needsInstalledRelease,
  run,
  type Running,
  scratchDir,
  start,
  succeeded,
} from '../../support/index.js';
import { scriptTool } from '../hooks/tools.js';
import { PATIENTLY, processState } from './support.js';

// Makes a call, and when it gets SIGUSR1 as many more as it is told.
const ON_SIGNAL = `#include <hip/hip_runtime_api.h>
  #include <csignal>
  #include <cstdio>
  #include <cstdlib>
  #include <unistd.h>
  int main(int, char** argv) {
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, nullptr);
    hipApiName(0);
    dprintf(1, "ready %d\\n", getpid());
    sigwaitinfo(&go, nullptr);
    for (int left = atoi(argv[1]); left > 0; left--) hipApiName(left);
    dprintf(1, "done\\n");
  }`;
const BRIEFLY = { HIPX_HOOK_TIMEOUT: '2' };
/** More than fit in a ring, or may lie unprinted in a trace. */
const MANY = 100_000;

let program: string;
beforeAll(async () => {
  program = await compileText('on_signal.cpp', ON_SIGNAL, { link: ['hip'] });
});

async function launched(
  words: string[],
  calls: number,
  env: NodeJS.ProcessEnv,
): Promise<[Running, launcher: number, program: number]> {
  const running = start(hipxCommand, [...words, '--', program, String(calls)], { env });
  const [, pid] = await running.waitFor(/ready (\d+)/);
  return [running, running.child.pid ?? NaN, Number(pid)];
}

async function stop(target: number): Promise<void> {
  process.kill(target, 'SIGSTOP');
  await expect.poll(() => processState(Math.abs(target)), PATIENTLY).toBe('T');
}

const counting = (verb: string, body = ''): string =>
  scriptTool(`import { gaps } from 'hipx';
    let calls = 0;
    ${verb}('hipApiName', () => { calls++; ${body} });
    onFinish(() => log(calls, ...gaps().map(({ kind }) => kind)));`);

describe('when hipx alone is stopped', () => {
  it.each(['onEnter', 'observe'])('the program goes on without %s, which is a gap', async (verb) => {
    const [running, launcher, pid] = await launched(['run', counting(verb)], MANY, BRIEFLY);
    await stop(launcher);
    process.kill(pid, 'SIGUSR1');
    await running.waitFor(/done/);
    process.kill(launcher, 'SIGCONT');
    const { status, stdout, stderr } = await running.finished;
    expect([status, stdout]).toEqual([0, expect.stringMatching(/done\n\d+ hooks\n$/)]);
    expect(stderr).toMatch(/^hipx: Node has been stopped for longer than HIPX_HOOK_TIMEOUT; .*\n$/);
  });

  it('a printing trace lets it go on, and prints every call later', async () => {
    const [running, launcher, pid] = await launched(['trace'], MANY, BRIEFLY);
    await stop(launcher);
    process.kill(pid, 'SIGUSR1');
    await running.waitFor(/done/);
    process.kill(launcher, 'SIGCONT');
    expect(succeeded(await running.finished).stderr.match(/^hipApiName/gm)).toHaveLength(MANY + 1);
  });
});

it('a job that is suspended in a hook, for longer than the limit, loses nothing', async () => {
  const tool = counting('onEnter', `if (calls === 5) process.kill(0, 'SIGSTOP');`);
  const [running, launcher, pid] = await launched(['run', tool], 10, BRIEFLY);
  process.kill(pid, 'SIGUSR1');
  await expect.poll(() => processState(pid), PATIENTLY).toBe('T');
  await setTimeout(3000);
  process.kill(-launcher, 'SIGCONT');
  expect(await running.finished).toMatchObject({ status: 0, stdout: `ready ${pid}\ndone\n11\n`, stderr: '' });
});

it('an observer whose batch takes longer than the limit is no hang', async () => {
  const tool = counting('observe', 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);');
  const [running, , pid] = await launched(['run', tool], 30, BRIEFLY);
  process.kill(pid, 'SIGUSR1');
  expect(await running.finished).toMatchObject({ status: 0, stdout: `ready ${pid}\ndone\n31\n`, stderr: '' });
});

describe('when a printing trace is killed', () => {
  const foldersIn = (parent: string): string[] =>
    readdirSync(parent).filter((name) => name.startsWith('hipx-trace-'));

  it('the program goes on although nobody reaps hipx, and the folder is removed', async () => {
    const TMPDIR = scratchDir();
    const script = '"$@" & echo "launcher $!"; exec cat';
    const running = start('sh', ['-c', script, 'sh', hipxCommand, 'trace', '--', program, String(MANY)], {
      env: { TMPDIR },
    });
    const [[, launcher], [, pid]] = [
      await running.waitFor(/launcher (\d+)/),
      await running.waitFor(/ready (\d+)/),
    ];
    expect(foldersIn(TMPDIR)).toHaveLength(1);
    process.kill(Number(launcher), 'SIGKILL');
    process.kill(Number(pid), 'SIGUSR1');
    await running.waitFor(/done/);
    await expect.poll(() => foldersIn(TMPDIR), PATIENTLY).toEqual([]);
    running.child.stdin.end();
    await running.finished;
  });

  it("with its whole job, the next one removes its folder, but not a running one's", async () => {
    const TMPDIR = scratchDir();
    const [living, , pid] = await launched(['trace'], 1, { TMPDIR });
    const inUse = foldersIn(TMPDIR);
    const [killed, launcher] = await launched(['trace'], 1, { TMPDIR });
    await stop(-launcher);
    process.kill(-launcher, 'SIGKILL');
    await killed.finished;
    succeeded(await hipx(['trace', '--', 'true'], { env: { TMPDIR } }));
    expect(foldersIn(TMPDIR)).toEqual(inUse);
    process.kill(pid, 'SIGUSR1');
    succeeded(await living.finished);
  });
});

it.for([
  [1, 2000],
  [20, 100],
  [1, 4200],
])('%i processes of %i live threads have each call hooked and observed once, in order', async (crowd) => {
  const tool = scriptTool(`
    for (const on of [onEnter, onExit, observe]) {
      const next = new Map();
      on('hipApiName', ({ id }, { thread }) => {
        if (id !== (next.get(thread) ?? 0)) log('out of order');
        next.set(thread, id + 1);
      });
      onFinish(() => log(next.size, ...new Set(next.values())));
    }`);
  const [processes = 0, threads = 0] = crowd;
  const command = [await compile('session/crowd.cpp', { link: ['hip'] }), ...crowd.map(String), '3'];
  const { stdout, stderr } = succeeded(await hipx(['run', tool, '--', ...command]));
  expect([stdout, stderr]).toEqual([`${processes * threads} 4\n`.repeat(3), '']);
});

it.for([
  ['-f 200000', 0, /^hipx: nothing was hooked/],
  ['-f 2048', 125, /^hipx: cannot make \d+ MiB of shared memory: .*`ulimit -f` allows 1 MiB\n$/],
  ['-n 20', 125, /^hipx: .*`ulimit -n` .*, and hipx needs about 32\n$/],
] as const)('under ulimit %s hipx works, or names the limit', async ([limit, status, message], context) => {
  needsInstalledRelease(context, 'no runtime takes part');
  const result = await run('sh', ['-c', `ulimit ${limit}; exec "$0" trace -- true`, hipxCommand]);
  expect([result.status, result.stderr]).toEqual([status, expect.stringMatching(message)]);
});
