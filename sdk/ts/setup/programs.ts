// Finding and running the programs that hipx itself uses.
import { constants, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';

import { canAccess } from '../base/files.js';

/** For hipx's own commands: without the libraries and tools that are meant for the user's program. */
export function ownEnvironment(): NodeJS.ProcessEnv {
  return { ...process.env, LD_PRELOAD: undefined, HIPX_TOOLS: undefined };
}

const isExecutable = (path: string): boolean => canAccess(path, constants.X_OK) && statSync(path).isFile();

/** The path of `name`, in one of the `preferred` folders or on PATH. A name with a slash is a path already. */
export function findProgram(name: string, preferred: readonly string[] = []): string | undefined {
  if (name.includes('/')) return name;
  const folders = [...preferred, ...(process.env.PATH ?? '').split(delimiter)];
  return folders.map((folder) => join(folder, name)).find(isExecutable);
}
