import { join } from 'node:path';

import { expect, it } from 'vitest';

import { compile, run, scratchDir, succeeded } from '../../support/index.js';

it('reads HIPX_HOOK_TIMEOUT with its point in a program whose locale has a decimal comma', async () => {
  const folder = scratchDir({
    characters: 'CHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n',
    definition: 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n',
  });
  // It complains of all that the definition leaves out, and writes the locale nonetheless.
  await run('localedef', [
    '-c',
    '-f',
    join(folder, 'characters'),
    '-i',
    join(folder, 'definition'),
    join(folder, 'comma'),
  ]);
  const program = await compile('session/time_limit.cpp', { flags: ['-Iruntime'] });
  const env = { LOCPATH: folder, LC_ALL: 'comma', HIPX_HOOK_TIMEOUT: '0.5' };
  expect(succeeded(await run(program, [], { env })).stdout).toBe('0,5\n');
});
