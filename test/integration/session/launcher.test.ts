// Under `hipx run` a program starts, gets its signals and ends as it would without.
import { chmodSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';

import { beforeAll, describe, expect, it } from 'vitest';

import {
  compile,
  hipx,
  hipxCommand,
  programsDir,
  run,
  type Running,
  scratchDir,
  scratchFile,
  start,
} from '../../support/index.js';
import { groupMembers, lifecycleProgram, lines, PATIENTLY, probeTool, processState } from './support.js';

const NOTHING_HOOKED = /^hipx: nothing was hooked: .*\n$/;
const { signals } = constants;

let plain: string;
beforeAll(async () => {
  plain = await compile('session/plain.c');
});

function withoutHipxsVariables(state: string): string {
  return state.replace(/^variable (LD_PRELOAD|ASAN_OPTIONS|HIPX_TOOLS|HIPX_CHANNEL)=.*\n/gm, '');
}

describe('inheritance', () => {
  const talkative = (): string => scratchFile('tool.ts', `console.log('tool'); console.error('tool');`);

  it('keeps variables, arguments, descriptors, signal settings and limits, byte for byte', async () => {
    const command = [plain, 'state', 'LATIN1', '', '--', '*'];
    const env = { LONG: 'x'.repeat(100_000), LONGER: 'y'.repeat(120_000) };
    const bare = await run(plain, ['bequeath', ...command], { env });
    for (const expected of [
      'caf\\xe9',
      'module%%',
      'descriptor 255',
      '13 ignored',
      '12 blocked',
      'files 333',
    ]) {
      expect(bare.stdout).toContain(expected);
    }
    const hooked = await run(plain, ['bequeath', hipxCommand, 'run', talkative(), '--', ...command], { env });
    expect(withoutHipxsVariables(hooked.stdout)).toBe(`tool\n${bare.stdout}`);
  });

  it("keeps ordinary settings too, and pipes blocking after a tool's output", async () => {
    const throughPipes = async (...command: string[]): Promise<string> =>
      (await run('sh', ['-c', ': | "$@" 2>&1 | cat', 'sh', ...command, plain, 'state'])).stdout;
    const hooked = await throughPipes(hipxCommand, 'run', talkative(), '--');
    expect(withoutHipxsVariables(hooked).replace(/^hipx: nothing.*\n/m, '')).toBe(
      `tool\ntool\n${await throughPipes()}`,
    );
  });

  it('passes stdin on whole, and says that nothing was hooked', async () => {
    const input = 'line\n'.repeat(100_000);
    const result = await hipx(['run', '--', 'cat'], { input });
    expect(result.stdout).toBe(input);
    expect(result.stderr).toMatch(NOTHING_HOOKED);
  });

  it('lets the other end see a pipe that the program closes', async () => {
    const script = 'exec 4>&1; "$0" run -- sh -c "exec 3>&-; cat" 3>&1 >&4 | { cat; echo closed; }';
    const running = start('sh', ['-c', script, hipxCommand]);
    await running.waitFor(/closed/);
    running.child.stdin.end('still running\n');
    expect((await running.finished).stdout).toBe(lines('closed', 'still running'));
  });
});

describe('the end', () => {
  it.each([0, 3, 255])('is status %i', async (status) => {
    expect((await hipx(['run', '--', 'sh', '-c', `exit ${status}`])).status).toBe(status);
  });

  it.each([
    signals.SIGINT,
    signals.SIGABRT,
    signals.SIGKILL,
    signals.SIGUSR1,
    signals.SIGSEGV,
    signals.SIGPIPE,
    40,
  ])('is signal %i, with no core dump or backtrace of its own', async (signal) => {
    const command = [hipxCommand, 'run', '--', plain, 'die', String(signal)];
    const result = await run(plain, ['report', ...command], { cwd: scratchDir() });
    expect(result.stdout).toBe(`signal ${signal}, core 0\n`);
    expect(result.stderr).toMatch(NOTHING_HOOKED);
  });

  it('is 127 or 126 if the program cannot be started; a script needs no #! line', async () => {
    const script = scratchFile('script', 'exit 4');
    expect(await hipx(['run', '--', 'no-such-program'])).toMatchObject({
      status: 127,
      stderr: 'hipx: cannot run no-such-program: there is no such program\n',
    });
    expect(await hipx(['run', '--', script])).toMatchObject({
      status: 126,
      stderr: `hipx: cannot run ${script}: permission denied\n`,
    });
    chmodSync(script, 0o755);
    expect((await hipx(['run', '--', script])).status).toBe(4);
  });

  it("is the program's although onFinish never settles", async () => {
    const tool = scratchFile(
      'tool.ts',
      `import { onFinish } from 'hipx'; onFinish(() => new Promise(() => {}));`,
    );
    const result = await hipx(['run', tool, '--', 'sh', '-c', 'exit 4']);
    expect(result.status).toBe(4);
    expect(result.stderr).toContain('can never settle');
  });
});

describe('signals', () => {
  const SENT = [1, 2, 3, 10, 11, 13, 15, 40];
  const got = (signal: number): string => `got ${String(signal).padStart(2, '0')}`;

  async function launched(
    ...args: string[]
  ): Promise<{ running: Running; launcher: number; program: number }> {
    const running = start(hipxCommand, ['run', '--', plain, 'signals', ...args]);
    const [, program] = await running.waitFor(/ready (\d+)/);
    return { running, launcher: running.child.pid ?? NaN, program: Number(program) };
  }

  it.each([
    ['hipx alone', 1, []],
    ['the process group', -1, []],
    ['the process group, which the program has left', -1, ['own group']],
  ])('reach the program once if sent to %s', async (_, sign, args) => {
    const { running, launcher, program } = await launched(...args);
    for (const signal of SENT) {
      process.kill(sign * launcher, signal);
      await running.waitFor(new RegExp(got(signal)));
    }
    // Signals are passed on in order, so any double has come before this one.
    process.kill(launcher, 41);
    await running.waitFor(/got 41/);
    running.child.stdin.end();
    expect(await running.finished).toMatchObject({
      status: 0,
      stdout: lines(`ready ${program}`, ...[...SENT, 41].map(got)),
    });
    expect(groupMembers(launcher)).toEqual([]);
  });

  it('stop hipx with the program, and continue both through either', async () => {
    const { running, launcher, program } = await launched();
    for (const continued of [launcher, program]) {
      process.kill(program, 'SIGSTOP');
      await expect.poll(() => processState(launcher), PATIENTLY).toBe('T');
      process.kill(continued, 'SIGCONT');
      await expect.poll(() => [launcher, program].map(processState), PATIENTLY).toEqual(['S', 'S']);
    }
    running.child.stdin.end();
    expect((await running.finished).status).toBe(0);
  });
});

describe('on a terminal', () => {
  async function type(...steps: [keys: string, pattern: string][]): Promise<string> {
    const env = { HIPX: hipxCommand, TOOL: probeTool(), PROGRAM: await lifecycleProgram() };
    const script = JSON.stringify([['', 'prompt> '], ...steps]);
    return (await run('/usr/bin/python3', [join(programsDir, 'session/terminal.py'), script], { env }))
      .stdout;
  }

  it('Ctrl-Z, fg and Ctrl-C work, and the clean-up is hooked', async () => {
    const shown = await type(
      ['"$HIPX" run "$TOOL" -- "$PROGRAM" interactive\n', 'ready \\d+'],
      ['\x1a', 'Stopped[^$]*\\$HIPX[\\s\\S]*prompt> '],
      ['fg\n', 'interactive'],
      ['typed\n', 'typed: \\w+'],
      ['\x03', 'prompt> '],
      ['echo "status $?"\n', 'status \\d+'],
    );
    expect(shown).toMatch(/typed: hooked[^]*clean-up: hooked\s+finished: 3 calls, 5[^]*status 5/);
  });

  it('the settings that the program leaves stay', async () => {
    const shown = await type(['"$HIPX" run "$TOOL" -- stty -echoctl; stty -a\n', 'echoctl -?echoke']);
    expect(shown).toContain('-echoctl echoke');
  });
});
