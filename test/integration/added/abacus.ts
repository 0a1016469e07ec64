// The library of test/programs/added/, and a build of hipx's that a test may add it to.
import { dirname, join } from 'node:path';

import type { Build } from '../../../sdk/ts/base/installation.js';
import { compile, copyOfBuild, hipx, programsDir, type RunResult, succeeded } from '../../support/index.js';

export const header: string = join(programsDir, 'added/abacus.h');

export function compileAbacus(soname = 'libabacus.so.1'): Promise<string> {
  const linkFlags = [
    `-Wl,-soname,${soname}`,
    `-Wl,--version-script=${join(programsDir, 'added/abacus.map')}`,
  ];
  return compile('added/abacus.c', { kind: 'library', name: soname, linkFlags });
}

export async function compileUser(soname?: string): Promise<string> {
  const library = await compileAbacus(soname);
  return compile('added/use_abacus.c', {
    libraries: [library],
    linkFlags: [`-Wl,-rpath,${dirname(library)}`],
  });
}

export class OwnHipx {
  readonly build: Build = copyOfBuild();
  readonly env = { HIPX_BUILD_DIR: this.build.dir };

  run(...args: string[]): Promise<RunResult> {
    return hipx(args, { env: this.env });
  }

  async succeeds(...args: string[]): Promise<RunResult> {
    return succeeded(await this.run(...args));
  }

  async addAbacus(...more: string[]): Promise<RunResult> {
    return this.run('api', 'add', 'abacus', '--header', header, '--library', await compileAbacus(), ...more);
  }
}

/** The calls in what `trace` or `show` printed, with addresses made alike. */
export function callsIn(text: string): string[] {
  return text.replace(/0x[\da-f]{6,}/g, 'ADDRESS').match(/(?<=^|#\d+ ) *abacus_.*?(?=( <.*)?$)/gm) ?? [];
}
