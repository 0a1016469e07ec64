// Starts the program as this process's child.
import { spawn } from 'node:child_process';

import { HipxError } from '../../../setup/error.js';
import type { ProgramEnd } from '../finish.js';

/** The program could not be started. `status` is what a shell would end with. */
export class LaunchError extends HipxError {
  constructor(
    message: string,
    readonly status: 126 | 127,
  ) {
    super(message);
  }
}

export interface Launched {
  readonly pid: number;
  readonly ended: Promise<ProgramEnd>;
}

export async function launch(
  [program = '', ...args]: readonly string[],
  env: NodeJS.ProcessEnv,
): Promise<Launched> {
  // Node makes a pipe non-blocking when it first writes to it. Doing that now lets the spawn undo it.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

  const child = spawn(program, args, { env, stdio: 'inherit' });
  await new Promise((resolve, reject) => {
    child.once('spawn', resolve).once('error', ({ code, message }: NodeJS.ErrnoException) => {
      const reason =
        { ENOENT: 'there is no such program', EACCES: 'permission denied' }[code ?? ''] ?? message;
      reject(new LaunchError(`cannot run ${program}: ${reason}`, code === 'ENOENT' ? 127 : 126));
    });
  });
  // A terminal sends these to the program too, whose clean-up calls still need their hooks.
  for (const signal of ['SIGINT', 'SIGQUIT'] as const) process.on(signal, () => undefined);
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
  const ended = new Promise<ProgramEnd>((resolve) => {
    child.once('exit', (status, signal) => {
      resolve({ status, signal });
    });
  });
  return { pid: child.pid ?? 0, ended };
}

/** Ends this process as the program ended. */
export function endLike({ status, signal }: ProgramEnd): never {
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  process.exit(status ?? 1);
}
