// Finds ROCm's headers and libraries, in an /opt/rocm-style or a /usr-style tree, or in pip's wheels.
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { HipxError } from '../base/error.js';
import { findWheels, WHEELS_COMMAND } from './wheels.js';

export interface HipVersion {
  major: number;
  minor: number;
  patch: number;
}

/**
 * Whose HIP it is. chipStar runs HIP on OpenCL or Level Zero, and has no HSA. Neither its soname nor
 * hipRuntimeGetVersion tells its version of HIP, so that of the headers is trusted.
 */
export const PLATFORMS = {
  amd: { owner: 'AMD', soname: 'libamdhip64', tellsVersion: true },
  chipstar: { owner: 'chipStar', soname: 'libCHIP', tellsVersion: false },
} as const;
export type Platform = keyof typeof PLATFORMS;

/** An installation of chipStar counts as one too. */
export interface Rocm {
  root: string;
  platform: Platform;
  /** Holds hip/, and AMD's also hsa/. */
  includeDir: string;
  libDir: string;
  version: HipVersion;
}

const DEFAULT_ROOTS = ['/opt/rocm', '/usr'];
const LIB_FOLDERS = ['lib', 'lib64', 'lib/x86_64-linux-gnu'];
const VERSION_HEADER = 'include/hip/hip_version.h';

export function formatVersion({ major, minor, patch }: HipVersion): string {
  return `${major}.${minor}.${patch}`;
}

export function platformOf(includeDir: string): Platform {
  return existsSync(join(includeDir, 'chipStarConfig.hh')) ? 'chipstar' : 'amd';
}

/** For messages, which take AMD's for granted. */
export function hipOf(platform: Platform): string {
  return platform === 'amd' ? 'HIP' : `${PLATFORMS[platform].owner}'s HIP`;
}

/** "HIP 6.4.1 in /opt/rocm" */
export function describeRocm({ platform, version, root }: Rocm): string {
  return `${hipOf(platform)} ${formatVersion(version)} in ${root}`;
}

function readVersion(header: string): HipVersion {
  const text = readFileSync(header, 'utf8');
  const part = (name: string): number => {
    const digits = new RegExp(`^\\s*#\\s*define\\s+HIP_VERSION_${name}\\s+(\\d+)`, 'm').exec(text)?.[1];
    if (digits === undefined) throw new HipxError(`${header} does not define HIP_VERSION_${name}`);
    return Number(digits);
  };
  return { major: part('MAJOR'), minor: part('MINOR'), patch: part('PATCH') };
}

/** The ROCm in `dir`, or in the usr/ of packages that were unpacked into `dir`. */
export function rocmAt(dir: string): Rocm | undefined {
  const root = [resolve(dir), resolve(dir, 'usr')].find((path) => existsSync(join(path, VERSION_HEADER)));
  if (root === undefined) return undefined;
  const platform = platformOf(join(root, 'include'));
  const libDir = LIB_FOLDERS.map((folder) => join(root, folder)).find((folder) =>
    existsSync(join(folder, `${PLATFORMS[platform].soname}.so`)),
  );
  return {
    root,
    platform,
    includeDir: join(root, 'include'),
    libDir: libDir ?? join(root, 'lib'), // headers alone are enough to generate and build
    version: readVersion(join(root, VERSION_HEADER)),
  };
}

function namedRocm(dir: string, namedBy: string): Rocm {
  const rocm = rocmAt(dir);
  if (!rocm) throw new HipxError(`${namedBy} names ${dir}, which holds no ROCm: it has no ${VERSION_HEADER}`);
  return rocm;
}

/** Like `findRocm`, but a machine with no ROCm is not an error. A named folder with none still is. */
export function lookForRocm(explicit?: string): Rocm | undefined {
  if (explicit !== undefined) return namedRocm(explicit, '--rocm');
  if (process.env.ROCM_PATH) return namedRocm(process.env.ROCM_PATH, 'ROCM_PATH');
  const inWheels = findWheels()?.root;
  if (inWheels) return namedRocm(inWheels, `\`${WHEELS_COMMAND} path --root\``);
  for (const root of DEFAULT_ROOTS) {
    const rocm = rocmAt(root);
    if (rocm) return rocm;
  }
  return undefined;
}

/** The ROCm that `explicit` (the value of --rocm) or ROCM_PATH names, else that of pip's wheels, /opt/rocm or /usr. */
export function findRocm(explicit?: string): Rocm {
  const rocm = lookForRocm(explicit);
  if (rocm) return rocm;
  throw new HipxError(
    findWheels()?.problem ??
      `found no ROCm headers in ${DEFAULT_ROOTS.join(' or ')}, and no ${WHEELS_COMMAND} on PATH. Name ROCm's folder with ` +
        '--rocm or ROCM_PATH, or install it (on Debian: apt install libamdhip64-dev libhsa-runtime-dev)',
  );
}
