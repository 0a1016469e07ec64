// Starts a process under a time limit, and collects what it prints. Needs no ROCm.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';

export interface ProcessOptions {
  /** Added to this process's environment; `undefined` removes a variable. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** In milliseconds. Past it the process group is killed and the result is an error. */
  timeout?: number;
  /** All of stdin. */
  input?: string | Uint8Array;
}

export interface RunResult {
  status: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

export interface Running {
  /** It leads a process group of its own. Its stdin is open unless `input` was given. */
  child: ChildProcessWithoutNullStreams;
  /** Settles when it has ended, and so has everything that shares its output. */
  finished: Promise<RunResult>;
  /** Resolves once stdout or stderr matches; fails if the process ends first. */
  waitFor(pattern: RegExp): Promise<RegExpExecArray>;
}

const DEFAULT_TIMEOUT_MS = 60_000;

/** Debian's ROCr 7.2 reports the signals that HIP leaves at exit, with or without hipx. */
const ROCR_LEAK_WARNING = /^Warning: Resource leak detected by SharedSignalPool.*\n/gm;
const liveGroups = new Set<number>();

function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch {
    // It has just ended.
  }
}

// A group of its own does not get the terminal's Ctrl-C.
process.on('exit', () => {
  liveGroups.forEach(killGroup);
});
for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.once(signal, () => {
    liveGroups.forEach(killGroup);
    process.exit(1);
  });
}

export function startProcess(
  program: string,
  args: readonly string[],
  options: ProcessOptions = {},
): Running {
  const { cwd, input, timeout = DEFAULT_TIMEOUT_MS } = options;
  const child = spawn(program, args, { cwd, env: { ...process.env, ...options.env }, detached: true });
  const leader = child.pid;
  if (leader !== undefined) liveGroups.add(leader);

  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text));
  child.stdin.on('error', () => undefined); // a program need not read its input
  if (input !== undefined) child.stdin.end(input);

  const failure = (what: string): Error =>
    new Error(
      `${[program, ...args].join(' ')} ${what}\n` +
        `stdout: ${output.stdout.slice(-4000)}\nstderr: ${output.stderr.slice(-4000)}`,
    );

  const finished = new Promise<RunResult>((resolve, reject) => {
    const timer = setTimeout(() => {
      if (leader !== undefined) killGroup(leader);
      reject(failure(`did not end within ${timeout} ms`));
    }, timeout);
    child.on('error', reject);
    child.on('close', (status, signal) => {
      clearTimeout(timer);
      if (leader !== undefined) liveGroups.delete(leader);
      resolve({
        status,
        signal,
        stdout: output.stdout,
        stderr: output.stderr.replace(ROCR_LEAK_WARNING, ''),
      });
    });
  });

  const waitFor = (pattern: RegExp): Promise<RegExpExecArray> =>
    new Promise((resolve, reject) => {
      const check = (): void => {
        const match = pattern.exec(output.stdout) ?? pattern.exec(output.stderr);
        if (!match) return;
        child.stdout.off('data', check);
        child.stderr.off('data', check);
        resolve(match);
      };
      child.stdout.on('data', check);
      child.stderr.on('data', check);
      check();
      finished.then(() => {
        reject(failure(`ended without printing ${String(pattern)}`));
      }, reject);
    });

  return { child, finished, waitFor };
}

export function runProcess(
  program: string,
  args: readonly string[],
  options: ProcessOptions = {},
): Promise<RunResult> {
  return startProcess(program, args, { ...options, input: options.input ?? '' }).finished;
}

/** Passes on the result of a process that ended with status 0, and throws with its output otherwise. */
export function succeeded(result: RunResult): RunResult {
  if (result.status === 0) return result;
  throw new Error(
    `ended with ${result.signal ?? `status ${result.status}`}\n${result.stdout}${result.stderr}`,
  );
}
