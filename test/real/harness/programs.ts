// Starts programs on the unpacked software, and reads what those of test/real/programs/ print.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { releaseDir } from '../../../scripts/lib/releases.js';
import type { Software } from '../../../scripts/lib/software.js';
import type { Build } from '../../../sdk/ts/base/installation.js';
import { findRocm } from '../../../sdk/ts/setup/rocm.js';
import {
  compile,
  findRelease,
  packageRoot,
  type Release,
  type RunOptions,
  type RunResult,
} from '../../support/index.js';

export const TIME_LIMIT_MS = 900_000;

export function realProgram(name: string): string {
  return join(packageRoot, 'test/real/programs', name);
}

/** Compiles one of test/real/programs/, which have no GPU code of their own. */
export function compileWith(library: string, name: string, release: Release): Promise<string> {
  return compile(realProgram(name), { release, link: ['hip'], libraries: [library], optimize: 1 });
}

/** The copy of HIP that came with Debian's packages, with hipx's build for that release of the matrix. */
export function releaseWithin(software: Software): Release {
  const rocm = findRocm(releaseDir(software.name));
  return { ...findRelease(software.release), ...rocm, loader: join(rocm.libDir, 'ld-linux-x86-64.so.2') };
}

/** For running hipx with this build, such as a release's own, or a copy that a test adds a library to. */
export function onBuild({ dir }: Build, env: NodeJS.ProcessEnv = {}): RunOptions {
  return { env: { ...env, HIPX_BUILD_DIR: dir }, timeout: TIME_LIMIT_MS };
}

/** The folder with the matrix products that AMD's generator, Tensile, wrote for rocBLAS. */
export function tensileDir({ libDir }: Release): string {
  const [version = ''] = readdirSync(join(libDir, 'rocblas'));
  return join(libDir, 'rocblas', version, 'library');
}

/** Starts a program that was not linked here through the release's loader. `folders` lie among its libraries. */
export function onRelease(release: Release, program: string, folders: string[] = []): [string, ...string[]] {
  const path = [
    release.libDir,
    ...folders.map((folder) => join(release.libDir, folder)),
    // The option replaces LD_LIBRARY_PATH, where `--vgpu` puts its aqlprofile.
    join(release.build.prefix, 'lib/hipx-vgpu'),
  ];
  return [join(release.libDir, 'ld-linux-x86-64.so.2'), '--library-path', path.join(':'), program];
}

/** The program printed `NAME: error E` for just these names, each with an error within its tolerance. */
export function expectErrorsWithin({ stdout }: RunResult, tolerances: Record<string, number>): void {
  const errors = [...stdout.matchAll(/^(.+): error (\S+)$/gm)];
  const names = errors.map(([, name]) => name);
  expect(names, stdout).toEqual(Object.keys(tolerances));
  for (const [, name = '', error] of errors)
    expect(Number(error), name).toBeLessThanOrEqual(tolerances[name] ?? 0);
}

/** The program printed `NAME: bits CHECKSUM` for its results. */
export function printedBits({ stdout }: RunResult): string {
  const lines = stdout.match(/^.+: bits \w+$/gm) ?? [];
  expect(lines, stdout).not.toEqual([]);
  return lines.join('\n');
}
