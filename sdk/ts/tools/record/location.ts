// Where a recording goes.
import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';

import { HipxError } from '../../base/error.js';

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
