// One row of sdk/ts/api/libraries.ts is all that another library needs. This adds one to a copy of hipx.
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { replaceFile } from '../../../sdk/ts/base/files.js';
import {
  compile,
  needsInstalledRelease,
  packageRoot,
  programsDir,
  release,
  run,
  scratchDir,
  scratchFile,
  succeeded,
} from '../../support/index.js';

const BUILD_TIME_LIMIT = 900_000;
const ROW = `{
  name: 'abacus',
  label: 'Abacus',
  headers: [{ path: ${JSON.stringify(join(programsDir, 'abacus/abacus.h'))} }],
  functions: /^abacus_/,
  soname: 'libabacus',
  keySymbol: 'abacus_divide',
  domain: 'arithmetic',
  statusType: 'abacus_status',
  groups: { '@abacus': 'abacus_*' },
},`;

/** The copy stays from run to run, and is not optimized, so that little is compiled. Gives its command. */
async function buildWithRow(): Promise<string> {
  const copy = join(packageRoot, 'build/added-library');
  for (const part of ['CMakeLists.txt', 'package.json', 'bin', 'cli', 'codegen', 'runtime', 'sdk']) {
    rmSync(join(copy, part), { recursive: true, force: true });
    cpSync(join(packageRoot, part), join(copy, part), { recursive: true, preserveTimestamps: true });
  }
  const table = join(copy, 'sdk/ts/api/libraries.ts');
  replaceFile(table, readFileSync(table, 'utf8').replace('] as const satisfies', `${ROW}$&`));
  const script = `
    import { packageBuild } from './sdk/ts/base/installation.ts';
    import { updateBuild } from './sdk/ts/setup/builder.ts';
    await updateBuild(packageBuild, ${JSON.stringify({ rocm: release.root, shareWith: release.build })});`;
  const options = { cwd: copy, env: { CMAKE_BUILD_TYPE: 'None' }, timeout: BUILD_TIME_LIMIT };
  succeeded(await run(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script], options));
  return join(copy, 'bin/hipx');
}

it(
  'a library with a row is hooked, traced and shown when it fails',
  { timeout: BUILD_TIME_LIMIT },
  async (context) => {
    needsInstalledRelease(context, 'the row does not depend on the release');
    const command = await buildWithRow();
    const hipx = async (...args: string[]): Promise<string> => succeeded(await run(command, args)).stdout;
    const library = await compile('abacus/abacus.c', {
      kind: 'library',
      linkFlags: ['-Wl,-soname,libabacus.so'],
    });
    const program = await compile('abacus/divide.c', {
      libraries: [library],
      linkFlags: [`-Wl,-rpath,${join(library, '..')}`],
    });

    const tool = scratchFile(
      'tool.ts',
      `import { onEnter } from 'hipx';
     onEnter('abacus_divide', (args) => { args.dividend *= 10; });`,
    );
    expect(await hipx('run', tool, '--', program)).toBe('40\n');

    const [all, failed] = [scratchDir(), scratchDir()];
    await hipx('trace', '-e', '@abacus', '-o', all, '--', program);
    await hipx('trace', '-e', '@abacus', '--failed', '-o', failed, '--', program);
    const calls = async (...args: string[]): Promise<unknown> =>
      (await hipx('show', ...args)).match(/abacus_divide.* = \w+/g);
    const failure = expect.stringMatching(/dividend=1, divisor=0.* = ABACUS_BY_ZERO$/) as unknown;
    expect(await calls(all, '-e', '@abacus')).toEqual([
      'abacus_divide(dividend=12, divisor=3, quotient=[4]) = ABACUS_OK',
      failure,
    ]);
    expect(await calls(all, '--failed')).toEqual([failure]);
    expect(await calls(failed)).toEqual([failure]);
    expect(await hipx('trace', '--help')).toMatch(/Calls by library: .*@marker, @abacus\n/);

    const exported = join(scratchDir(), 'trace.json');
    await hipx('export', all, '-f', 'chrome', '-o', exported);
    expect(readFileSync(exported, 'utf8')).toContain('"cat":"arithmetic"');
  },
);
