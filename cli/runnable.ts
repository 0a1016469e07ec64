// Foresees what execvp will say of a program, so that a typing mistake costs no earlier output.
import { accessSync, constants, statSync } from 'node:fs';
import { constants as system } from 'node:os';

import { readAtMost } from '../sdk/ts/base/files.js';
import { launchError } from '../sdk/ts/session/launch.js';

const { EACCES } = system.errno;
const DEFAULT_PATH = '/bin:/usr/bin';
/** As much as Linux reads of a `#!` line. */
const FIRST_LINE_BYTES = 256;

/** 0, or a negative errno. */
function refusalOf(file: string | Buffer): number {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile() ? 0 : -EACCES;
  } catch (error) {
    return (error as NodeJS.ErrnoException).errno ?? 0;
  }
}

function interpreterOf(file: string): Buffer | undefined {
  try {
    const start = `${readAtMost(file, FIRST_LINE_BYTES).toString('latin1')}\0`.slice(0, FIRST_LINE_BYTES);
    const [, path] = /^#![ \t]*([^ \t\n\0]+)[ \t\n\0]/.exec(start) ?? [];
    return path === undefined ? undefined : Buffer.from(path, 'latin1');
  } catch {
    return undefined; // a program need not be readable
  }
}

/** Throws the error with which starting it would fail. */
export function checkRunnable(program: string): void {
  const folders = program.includes('/') ? [''] : (process.env.PATH ?? DEFAULT_PATH).split(':');
  let refusal = 0;
  for (const folder of folders) {
    const file = folder ? `${folder}/${program}` : program;
    // Node has lost the bytes of a name that is not UTF-8.
    if (file.includes('\ufffd')) return;
    const errno = refusalOf(file) || refusalOf(interpreterOf(file) ?? file);
    if (errno === 0) return;
    if (refusal !== -EACCES) refusal = errno;
  }
  throw launchError(program, refusal);
}
