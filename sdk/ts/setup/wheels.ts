// ROCm as pip installs it, from TheRock's wheels. Their command says where it lies, and unpacks it on first use.
import { spawnSync } from 'node:child_process';

import { findProgram, ownEnvironment } from './programs.js';

export const WHEELS_COMMAND = 'rocm-sdk';
const TIME_LIMIT_MS = 600_000;

export interface Wheels {
  /** The path of their command, which tells one Python environment from another. */
  readonly command: string;
  readonly root?: string;
  /** Why there is no root. */
  readonly problem?: string;
}

let known: Wheels | undefined;

export function rememberWheels(wheels: Wheels): void {
  known = wheels;
}

function ask(command: string): Wheels {
  const { status, stdout, stderr, error } = spawnSync(command, ['path', '--root'], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: TIME_LIMIT_MS,
    env: ownEnvironment(),
  });
  const lastLine = (text: string): string => text.trim().split('\n').at(-1) ?? '';
  if (status === 0 && lastLine(stdout)) return { command, root: lastLine(stdout) };
  const said = error?.message ?? lastLine(stderr);
  const problem =
    `ROCm's pip wheels are installed, but hipx needs their headers too: pip install 'rocm[devel]' ` +
    `(\`${command} path --root\` gave no folder${said && `: ${said}`})`;
  return { command, problem };
}

/** Those of the Python environment that is on PATH, if it has any. */
export function findWheels(): Wheels | undefined {
  const command = findProgram(WHEELS_COMMAND);
  if (command === undefined) return undefined;
  if (known?.command !== command) known = ask(command);
  return known;
}
