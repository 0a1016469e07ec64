// Where a recording goes.
import { mkdirSync, readdirSync, existsSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';

import { prepareDirectory } from '../../../sdk/ts/trace/container/index.js';
import { HipxError } from '../../../setup/error.js';
import { contentsPathFor } from '../recording/records.js';

/** Makes `<program>-<N>.trace` with the first free N, where HipInterceptLayer would. */
export function makeDefaultDirectory(program: string): string {
  const parent = process.env.HIP_TRACE_LOCATION || join(homedir(), 'HipInterceptLayerTraces');
  for (let number = 0; ; number++) {
    const directory = join(parent, `${basename(program)}-${number}.trace`);
    try {
      mkdirSync(parent, { recursive: true, mode: 0o700 });
      mkdirSync(directory, { mode: 0o700 });
      return directory;
    } catch (error) {
      const { code, path, message } = error as NodeJS.ErrnoException;
      if (code !== 'EEXIST' || path !== directory)
        throw new HipxError(`cannot write to ${parent}: ${message}`);
    }
  }
}

/** With `force`, an earlier recording's contents go with its records. */
export function prepareChosenDirectory(directory: string, force: boolean): string {
  const recordFiles = (): string[] =>
    readdirSync(directory)
      .filter((name) => name.endsWith('.hipx'))
      .map((name) => join(directory, name));
  const earlier = force && existsSync(`${directory}/.`) ? recordFiles() : [];
  prepareDirectory(directory, { force });
  for (const path of earlier) if (!existsSync(path)) rmSync(contentsPathFor(path), { force: true });
  return directory;
}
