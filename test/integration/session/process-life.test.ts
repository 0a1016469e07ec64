// TypeScript hooks through every stage of a program's life, and through the death of either side.
import { chmodSync } from 'node:fs';
import { join } from 'node:path';

import { beforeAll, describe, expect, it } from 'vitest';

import {
  foreignCommand,
  hipx,
  hipxCommand,
  hipxOnGpu,
  programsDir,
  type Running,
  scratchFile,
  start,
} from '../../support/index.js';
import { hipLibrary, linkedProgram } from './programs.js';
import { groupMembers, lifecycleProgram, lines, PATIENTLY, probeTool } from './support.js';

let program: string;
beforeAll(async () => {
  program = await lifecycleProgram();
});

async function outputOf(command: readonly string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  const { stdout, stderr } = await hipx(['run', probeTool(), '--', ...command], { env });
  expect(stderr).toBe('');
  return stdout;
}

describe('children are hooked', () => {
  it('after fork', async () => {
    const pair = ['child: hooked', 'parent: hooked'];
    expect(await outputOf([program, 'forks'])).toBe(lines(...pair, ...pair, 'finished: 4 calls, 0'));
  });

  it('after exec, and in a shell script', async () => {
    expect(await outputOf([program, 'execs', '/bin/sh', '-c', '"$0" once; cd /; "$0" once 2', program])).toBe(
      lines('before exec: hooked', 'main: hooked', 'main: hooked', 'finished: 3 calls, 2'),
    );
  });

  it("in Python's multiprocessing", async () => {
    const methods = ['fork', 'spawn', 'forkserver'];
    // The last two start Python anew, and must go through an unpacked release's loader too.
    const words = foreignCommand('python3').map((word) => `'${word}'`);
    const python = scratchFile('python', `#!/bin/sh\nexec ${words.join(' ')} "$@"\n`);
    chmodSync(python, 0o755);
    const script = join(programsDir, 'session/loading.py');
    expect(await outputOf([python, script, 'pool', hipLibrary, python, ...methods])).toBe(
      lines(
        'parent True',
        ...methods.map((method) => `${method} True True True True`),
        `finished: ${1 + 4 * methods.length} calls, 0`,
      ),
    );
  });

  it('but one that outlives the program says that it no longer is', async () => {
    const script =
      'exec 3<&0; { "$0" interactive <&3 & } | { read -r first; read -r ready; exec 4<&0; cat <&4 & }';
    const command = [hipxCommand, 'run', probeTool(), '--', 'sh', '-c', script, program];
    const running = start('sh', ['-c', '"$@" | cat', 'sh', ...command]);
    await running.waitFor(/finished: /);
    await running.waitFor(/Node has finished; process \d+ goes on without/);
    running.child.stdin.end('later\n');
    expect((await running.finished).stdout).toBe(lines('finished: 1 calls, 0', 'later: bare'));
  });
});

describe('calls are safe', () => {
  it('from constructors, destructors and exiting threads', async () => {
    const places = [
      'constructor',
      'thread',
      ...Array<string>(4).fill("thread's end"),
      'atexit',
      'destructor',
    ];
    expect(await outputOf([program, 'edges'], { PROBE_AT_EDGES: '1' })).toBe(
      lines(...places.map((place) => `${place}: hooked`), 'finished: 8 calls, 3'),
    );
  });

  it('from threads that go on while the program exits', async () => {
    expect(await outputOf([program, 'exits-amid-calls'])).toMatch(/^finished: \d{3,} calls, 3\n$/);
  });

  it('from a library that frees memory and unregisters its kernels at exit', async () => {
    const tool = `import { onExit } from 'hipx';
      onExit(['hipFree', '__hipUnregisterFatBinary'], (_, call) => console.log(call.name));`;
    const result = await hipxOnGpu(
      ['run', scratchFile('tool.ts', tool)],
      [await linkedProgram(), 'freeing-at-exit'],
    );
    expect(result).toMatchObject({
      status: 3,
      stdout: lines('hipFree', '__hipUnregisterFatBinary'),
      stderr: '',
    });
  });
});

describe('when one side fails', () => {
  // Its second call never returns.
  const HANGING_TOOL = `import { onEnter } from 'hipx';
    let calls = 0;
    onEnter('hipGetErrorName', () => {
      if (++calls === 2) console.log('hanging');
      if (calls === 2) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    });`;

  async function launched(tool: string, env: NodeJS.ProcessEnv = {}): Promise<[Running, number, number]> {
    const running = start(hipxCommand, ['run', tool, '--', program, 'interactive'], { env });
    const [, pid] = await running.waitFor(/ready (\d+)/);
    return [running, running.child.pid ?? NaN, Number(pid)];
  }

  it.each(['between calls', 'in a hook'])(
    'Node is killed %s: the program goes on, with one warning',
    async (when) => {
      const tool = when === 'in a hook' ? scratchFile('tool.ts', HANGING_TOOL) : probeTool();
      // Through a shell that outlives hipx, since this end of stdin is closed with the process that was started.
      const script = 'exec 3<&0; { "$@" <&3 & echo "launcher $!"; } | cat';
      const running = start('sh', [
        '-c',
        script,
        'sh',
        hipxCommand,
        'run',
        tool,
        '--',
        program,
        'interactive',
      ]);
      const [, launcher] = await running.waitFor(/launcher (\d+)/);
      await running.waitFor(/ready/);
      running.child.stdin.write('second\n');
      await running.waitFor(when === 'in a hook' ? /hanging/ : /second: hooked/);
      process.kill(Number(launcher), 'SIGKILL');
      await running.waitFor(/Node has died/);
      running.child.stdin.end('third\n');
      const { stdout, stderr } = await running.finished;
      expect(stdout).toMatch(/third: bare\n$/);
      expect(stderr).toMatch(/^hipx: Node has died; process \d+ goes on without its TypeScript hooks\n$/);
      await expect.poll(() => groupMembers(running.child.pid ?? NaN), PATIENTLY).toEqual([]);
    },
  );

  it('a hook hangs: it is named with its line, and the program goes on', async () => {
    const [running] = await launched(scratchFile('tool.ts', HANGING_TOOL), { HIPX_HOOK_TIMEOUT: '1' });
    running.child.stdin.end('second\n');
    const { status, stdout, stderr } = await running.finished;
    expect([status, stdout.split('\n').at(-2)]).toEqual([0, 'second: bare']);
    expect(stderr).toMatch(
      /^hipx: \S*tool.ts:3:\d+: the onEnter\(hipGetErrorName\) hook has not returned after 1 s; the program goes on .*\n$/,
    );
  });

  it.each(['between calls', 'in a hook that hangs'])(
    'the program is killed %s: hipx ends with it',
    async (when) => {
      const [running, launcher, pid] = await launched(scratchFile('tool.ts', HANGING_TOOL), {
        HIPX_HOOK_TIMEOUT: '0',
      });
      if (when !== 'between calls') {
        running.child.stdin.write('second\n');
        await running.waitFor(/hanging/);
      }
      process.kill(pid, 'SIGKILL');
      expect((await running.finished).signal).toBe('SIGKILL');
      await expect.poll(() => groupMembers(launcher), PATIENTLY).toEqual([]);
    },
  );
});
