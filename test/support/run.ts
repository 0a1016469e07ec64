// Runs programs, and hipx itself, on the release and the GPU under test.
import { join } from 'node:path';
import { INSTALLED, releaseUnderTest } from '../../scripts/lib/releases.js';
import { packageRoot, userCacheDir } from '../../sdk/ts/base/installation.js';
import { findProgram } from '../../sdk/ts/setup/programs.js';
import {
  type ProcessOptions,
  type Running,
  runProcess,
  type RunResult,
  startProcess,
  succeeded,
} from './process.js';
import { gpu, release, type Release } from './release.js';

export interface RunOptions extends ProcessOptions {
  /** How many virtual GPUs the program sees. Left out, or with a physical GPU under test, it gets none. */
  vgpu?: number;
}

export const hipxCommand: string = join(packageRoot, 'bin/hipx');
export const sdkLibrary: string = join(release.build.prefix, 'lib/libhipx_sdk.so');
export const vgpuLibrary: string = join(release.build.prefix, 'lib/libhipx_vgpu.so');
/** Holds the virtual GPU's own aqlprofile. */
export const ownAqlprofileDir: string = join(release.build.prefix, 'lib/hipx-vgpu');
export const AQLPROFILE = 'libhsa-amd-aqlprofile64.so';
/** It is preloaded, since a release's own library would be found first. */
export const WITH_OWN_AQLPROFILE: NodeJS.ProcessEnv = {
  LD_PRELOAD: join(ownAqlprofileDir, AQLPROFILE),
  HIPX_VGPU_OWN_AQLPROFILE: '1',
};

function joinPaths(...paths: (string | undefined)[]): string {
  return paths.filter(Boolean).join(':');
}

function processOptions({ vgpu, ...options }: RunOptions): ProcessOptions {
  const env: NodeJS.ProcessEnv = {
    AMD_COMGR_CACHE_DIR: join(userCacheDir(), 'comgr'),
    HIP_PLATFORM: 'amd',
    ...(releaseUnderTest() !== INSTALLED && { HIPX_BUILD_DIR: release.build.dir }),
    ...options.env,
  };
  if (vgpu && !gpu.physical) {
    env.LD_PRELOAD = joinPaths(env.LD_PRELOAD, vgpuLibrary);
    env.HIPX_VGPU_COUNT = String(vgpu);
  }
  return { ...options, env };
}

export function run(
  program: string,
  args: readonly string[] = [],
  options: RunOptions = {},
): Promise<RunResult> {
  return runProcess(program, args, processOptions(options));
}

/** Like `run`, for a test that talks to the program or signals it. */
export function start(program: string, args: readonly string[] = [], options: RunOptions = {}): Running {
  return startProcess(program, args, processOptions(options));
}

export function hipx(args: readonly string[], options: ProcessOptions = {}): Promise<RunResult> {
  return run(hipxCommand, args, options);
}

/** The arguments `VERB... --vgpu -- PROGRAM...`; with a physical GPU under test, without `--vgpu`. */
export function onGpu(verb: readonly string[], program: readonly string[], vgpu = 1): string[] {
  const flag = gpu.physical ? [] : [vgpu === 1 ? '--vgpu' : `--vgpu=${vgpu}`];
  return [...verb, ...flag, '--', ...program];
}

export function hipxOnGpu(
  verb: readonly string[],
  program: readonly string[],
  { vgpu, ...options }: RunOptions = {},
): Promise<RunResult> {
  return hipx(onGpu(verb, program, vgpu), options);
}

/** The names that a file defines: all, or with `-D` those that it exports. */
export async function symbolsOf(path: string, ...flags: string[]): Promise<string[]> {
  const { stdout } = succeeded(await run('nm', [...flags, '--defined-only', '--format=just-symbols', path]));
  return stdout.split('\n').filter(Boolean);
}

/** The command that starts a program which `compile` did not make, such as python3, so that it can load HIP. */
export function foreignCommand(name: string, on: Release = release): [string, ...string[]] {
  // The loader takes no script, and what comes first on PATH may be a version manager's.
  const path = findProgram(name, ['/usr/bin']);
  if (!path) throw new Error(`${name} is not installed`);
  return on.loader ? [on.loader, '--library-path', on.libDir, path] : [path];
}
