// What a finished build was made from. It is written last, so a build that has one is whole.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Build, packageVersion, stampPath } from '../base/installation.js';
import { findRocm, formatVersion, type Rocm, rocmAt } from './rocm.js';
import { findWheels, rememberWheels, type Wheels } from './wheels.js';

export interface Stamp {
  /** The result of `buildState` when the build ended. */
  state: string;
  /** Of the hipx that built last. */
  version?: string;
  /** A digest of that hipx's sources. Builds can serve one run together only if they have the same. */
  sources?: string;
  rocm?: Pick<Rocm, 'root' | 'version'>;
  /** The ROCm that --rocm named, which later commands keep to while ROCM_PATH stays as it was then. */
  pinned?: { root: string; rocmPath: string };
  /** What `rocm-sdk` answered, so that Python need not be started before every program. */
  wheels?: Wheels;
}

export function readStamp(build: Build): Stamp | undefined {
  try {
    return JSON.parse(readFileSync(stampPath(build), 'utf8')) as Stamp;
  } catch {
    return undefined;
  }
}

function rocmPath(): string {
  return process.env.ROCM_PATH ?? '';
}

export function pinnedRocm(stamp: Stamp | undefined): Rocm | undefined {
  return stamp?.pinned?.rocmPath === rocmPath() ? rocmAt(stamp.pinned.root) : undefined;
}

export function chooseRocm(
  explicit: string | undefined,
  stamp?: Stamp,
): Pick<Stamp, 'pinned' | 'wheels'> & { rocm: Rocm } {
  const named = explicit === undefined ? pinnedRocm(stamp) : findRocm(explicit);
  if (named) return { rocm: named, pinned: { root: named.root, rocmPath: rocmPath() } };
  if (stamp?.wheels?.root && rocmAt(stamp.wheels.root)) rememberWheels(stamp.wheels);
  return { rocm: findRocm(), wheels: rocmPath() ? undefined : findWheels() };
}

/** The one that the build is for, or is about to be, when no --rocm is given. */
export const rocmFor = (build: Build): Rocm => chooseRocm(undefined, readStamp(build)).rocm;

export function fileState(path: string): string {
  const stat = statSync(path, { throwIfNoEntry: false });
  return stat ? `${stat.size}@${Math.trunc(stat.mtimeMs / 1000)}` : 'missing';
}

export function generatedState(build: Build): string {
  return fileState(join(build.generatedDir, 'ts/api.js'));
}

export const hasVirtualGpu = (build: Build): boolean => existsSync(join(build.prefix, 'lib/libhipx_vgpu.so'));

/** Changes when hipx or ROCm is upgraded or swapped, or the build's output is removed or generated over. */
export function buildState(build: Build, rocm: Rocm): string {
  return [
    packageVersion(),
    rocm.root,
    formatVersion(rocm.version),
    fileState(join(rocm.includeDir, 'hip/hip_runtime_api.h')),
    fileState(join(rocm.includeDir, 'hsa/hsa_ext_amd.h')),
    generatedState(build),
    existsSync(join(build.prefix, 'lib/libhipx_sdk.so')) ? 'built' : 'unbuilt',
  ].join(' ');
}
