// Starts programs without hipx, and attaches to them.
import { readdirSync, readFileSync } from 'node:fs';

import { expect, onTestFinished } from 'vitest';

import { openTrace, type Trace } from '../../../sdk/ts/core.js';
import {
  compile,
  hipxCommand,
  release,
  type Running,
  type RunOptions,
  type RunResult,
  start,
  succeeded,
} from '../../support/index.js';
import { newFolder } from '../trace/programs.js';

export const serverProgram = (): Promise<string> =>
  compile('attach/server.hip', { libraries: ['pthread', 'dl'] });
export const waiterProgram = (): Promise<string> => compile('attach/waiter.c', { link: ['hip'] });

/** Before 6.1, every attachment says that it cannot see calls through pointers. */
export const USUAL_GAPS = release.atLeast('6.1') ? [] : [expect.stringContaining('no dispatch table')];

export class Server {
  pid = 0;
  stdout = '';
  private answers = 0;

  constructor(readonly running: Running) {
    running.child.stdout.on('data', (text: string) => (this.stdout += text));
    onTestFinished(() => void running.child.kill('SIGKILL'));
  }

  static async start(command?: readonly string[], options: RunOptions = {}): Promise<Server> {
    const [program = '', ...args] = command ?? [await serverProgram()];
    const server = new Server(start(program, args, { vgpu: 1, timeout: 170_000, ...options }));
    server.pid = await server.answer();
    return server;
  }

  /** The address of the allocation that its kernels work on. */
  get total(): bigint {
    return BigInt(/^total (.*)/m.exec(this.stdout)?.[1] ?? 0);
  }

  get threads(): string[] {
    const tasks = `/proc/${this.pid}/task`;
    return readdirSync(tasks).map((thread) => readFileSync(`${tasks}/${thread}/comm`, 'utf8').trim());
  }

  /** Gives the process that answered. */
  do(line: string): Promise<number> {
    this.running.child.stdin.write(`${line}\n`);
    return this.answer();
  }

  /** It must end well, and have said nothing on stderr. */
  async end(): Promise<void> {
    this.running.child.stdin.end();
    expect(await this.running.finished).toMatchObject({ status: 0, stderr: '' });
  }

  private async answer(): Promise<number> {
    const [, pid] = await this.running.waitFor(new RegExp(`(?:done (\\d+)\\n[^]*?){${++this.answers}}`));
    return Number(pid);
  }
}

export interface Attached extends Running {
  /** By Ctrl-C. */
  detach(): Promise<RunResult>;
}

export async function attach(
  pid: number,
  words: readonly string[],
  options: RunOptions = {},
): Promise<Attached> {
  const running = start(hipxCommand, [...words, '-p', String(pid)], options);
  await running.waitFor(/hipx: attached to/);
  return {
    ...running,
    detach: async () => (running.child.kill('SIGINT'), succeeded(await running.finished)),
  };
}

export async function traceWhile(pid: number, act: (hipx: Running) => Promise<unknown>): Promise<Trace> {
  const folder = newFolder();
  const attached = await attach(pid, ['trace', '-o', folder]);
  await act(attached);
  await attached.detach();
  return openTrace(folder);
}
