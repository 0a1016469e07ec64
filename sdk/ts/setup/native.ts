// Compiles the C++: libhipx_sdk and the virtual GPU by CMake, the Node addon by cmake-js.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism, totalmem } from 'node:os';
import { join } from 'node:path';
import { runStep, type Step, whenChanged } from './build-step.js';
import { HipxError } from '../base/error.js';
import { filesUnder, replaceFile } from '../base/files.js';
import { type Build, packageRoot } from '../base/installation.js';
import { findProgram } from './programs.js';
import type { Rocm } from './rocm.js';

const ADDON = 'hipx_addon.node';
const MEMORY_PER_JOB = 2 ** 30;

/** What every ROCm release's build has alike, in lib/. */
const RELEASE_INDEPENDENT = /^(hipx_addon\.node|signal-witness|libhipx_vgpu\.so|hipx-vgpu\/)/;

function generator(): string {
  return findProgram('ninja') ? 'Ninja' : 'Unix Makefiles';
}

function definitions(flag: '-D' | '--CD', values: Record<string, string>): string[] {
  const ccache = findProgram('ccache');
  const launchers = ccache ? { CMAKE_C_COMPILER_LAUNCHER: ccache, CMAKE_CXX_COMPILER_LAUNCHER: ccache } : {};
  return Object.entries({ ...values, ...launchers }).map(([name, value]) => `${flag}${name}=${value}`);
}

/** Configures `dir` afresh if the command for that has changed, then brings it up to date. */
async function compile(
  what: string,
  dir: string,
  configure: Step['command'],
  lock: number,
  targets = ['all'],
): Promise<void> {
  await whenChanged(
    join(dir, 'configured'),
    () => configure.join('\n'),
    async () => {
      rmSync(dir, { recursive: true, force: true });
      await runStep({ doing: `configuring ${what}`, command: configure, lock });
    },
  );
  const jobs = Math.max(1, Math.min(availableParallelism(), Math.floor(totalmem() / MEMORY_PER_JOB)));
  await runStep({
    doing: `compiling ${what}`,
    command: [
      'cmake',
      '--build',
      dir,
      '--target',
      ...targets,
      '--parallel',
      process.env.CMAKE_BUILD_PARALLEL_LEVEL || String(jobs),
    ],
    lock,
    announceOn: /Building|Linking/,
  });
}

/** With 'later', the virtual GPU can be added to the build without configuring again. */
export async function compileLibraries(
  build: Build,
  rocm: Rocm,
  vgpu: 'now' | 'later' | 'never',
  lock: number,
): Promise<void> {
  const dir = join(build.dir, 'cmake');
  const values = definitions('-D', {
    HIPX_ROCM_INCLUDE_DIR: rocm.includeDir,
    HIPX_PLATFORM: rocm.platform,
    HIPX_GENERATED_DIR: build.generatedDir,
    HIPX_PREFIX: build.prefix,
    HIPX_BUILD_VGPU: vgpu === 'never' ? 'OFF' : 'ON',
    HIPX_VGPU_ON_DEMAND: 'ON',
  });
  const what = vgpu === 'now' ? 'libhipx_sdk and the virtual GPU' : 'libhipx_sdk';
  await compile(
    what,
    dir,
    ['cmake', '-S', packageRoot, '-B', dir, '-G', generator(), ...values],
    lock,
    vgpu === 'now' ? ['all', 'virtual_gpu'] : ['all'],
  );
}

export async function compileAddon(build: Build, lock: number): Promise<void> {
  const source = join(packageRoot, 'sdk/addon');
  const dir = join(build.dir, 'addon');
  const cmakeJs = createRequire(import.meta.url).resolve('cmake-js/bin/cmake-js');
  const values = definitions('--CD', {
    CMAKE_LIBRARY_OUTPUT_DIRECTORY: join(build.prefix, 'lib'),
    CMAKE_EXPORT_COMPILE_COMMANDS: 'ON',
  });
  const options = ['--directory', source, '--out', dir, '--generator', generator(), ...values];
  await compile('the Node addon', dir, [process.execPath, cmakeJs, 'configure', ...options], lock);
  if (!existsSync(join(build.prefix, 'lib', ADDON))) throw new HipxError(`the build made no ${ADDON}`);
}

function releaseIndependentParts(build: Build): string[] {
  return filesUnder(join(build.prefix, 'lib')).filter((file) => RELEASE_INDEPENDENT.test(file));
}

export function copyReleaseIndependentParts(from: Build, to: Build): void {
  const parts = releaseIndependentParts(from);
  for (const file of parts) {
    replaceFile(join(to.prefix, 'lib', file), readFileSync(join(from.prefix, 'lib', file)), 0o755);
  }
  for (const file of releaseIndependentParts(to)) {
    if (!parts.includes(file)) rmSync(join(to.prefix, 'lib', file));
  }
}
