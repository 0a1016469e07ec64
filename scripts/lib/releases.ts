// The ROCm releases that hipx is tested on besides the installed one, unpacked in the user's cache.
import { existsSync, renameSync, rmSync, statfsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { report } from '../../sdk/ts/setup/build-step.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { type Build, buildIn, packageRoot, userCacheDir } from '../../sdk/ts/base/installation.js';
import { withLock } from '../../sdk/ts/base/lock.js';
import { formatVersion, type Rocm, rocmAt } from '../../sdk/ts/setup/rocm.js';
import { type SuiteRequest, unpackSuite } from './debian-suite.js';

/** Each is named for the HIP version that its suite had when it was added here; sid and experimental move on. */
const SUITES = new Map([
  ['5.7', ['trixie']],
  ['6.4', ['sid']],
  ['7.2', ['experimental', 'sid']],
]);

export const INSTALLED = 'installed';
export const RELEASE_NAMES: readonly string[] = [INSTALLED, ...SUITES.keys()];

/** The release is known, but this machine cannot get it. */
export class DownloadError extends HipxError {}

export function checkReleaseName(name: string): string {
  if (RELEASE_NAMES.includes(name)) return name;
  throw new HipxError(`unknown release "${name}"; the releases are ${RELEASE_NAMES.join(', ')}`);
}

export function releaseUnderTest(): string {
  return checkReleaseName(process.env.HIPX_TEST_RELEASE || INSTALLED);
}

export function releaseDir(name: string): string {
  return join(userCacheDir(), 'releases', name);
}

export function releaseBuild(name: string): Build {
  return buildIn(join(packageRoot, 'build', `rocm-${name}`));
}

export function requireRoom(title: string, gigabytes: number): void {
  const { bavail, bsize } = statfsSync(userCacheDir());
  const free = (bavail * bsize) / 1e9;
  if (free >= gigabytes) return;
  throw new DownloadError(
    `no room for ${title}: it takes ${gigabytes} GB, and ${userCacheDir()} has ${free.toFixed(1)} GB free`,
  );
}

async function download(title: string, request: SuiteRequest, dir: string): Promise<void> {
  report(`downloading ${title} from Debian ${request.suites.join(' and ')} into ${dir}`);
  const unfinished = `${dir}.unfinished`;
  rmSync(unfinished, { recursive: true, force: true });
  requireRoom(title, request.gigabytes ?? 0);
  try {
    await unpackSuite(request, unfinished);
  } catch (error) {
    rmSync(unfinished, { recursive: true, force: true });
    if (!(error instanceof HipxError)) throw error;
    throw new DownloadError(`cannot download ${title}: ${error.message}`);
  }
  // libLLVM has the RUNPATH $ORIGIN/../lib, which turns off the program's RPATH for what it needs.
  // Without this link comgr fails to load, and HIP finds no device.
  symlinkSync('x86_64-linux-gnu', join(unfinished, 'usr/lib/lib'));
  renameSync(unfinished, dir);
}

/** Unpacks the packages in the cache under `name`, unless they are there already, and returns their root. */
export async function fetchPackages(name: string, title: string, request: SuiteRequest): Promise<string> {
  const dir = releaseDir(name);
  await withLock(`${dir}.lock`, async () => {
    if (!existsSync(dir)) await download(title, request, dir);
  });
  return dir;
}

/** The bitcode that kernels for the unpacked releases link to. Debian 12's knows none of the newer GPUs. */
export function deviceLibraries(gfx: string): string {
  const installed = '/usr/lib/x86_64-linux-gnu/amdgcn/bitcode';
  if (existsSync(join(installed, `oclc_isa_version_${gfx.replace('gfx', '')}.bc`))) return installed;
  return join(releaseDir('device-libraries'), 'usr/lib/llvm-17/lib/clang/17/amdgcn/bitcode');
}

export async function fetchDeviceLibraries(gfx: string): Promise<void> {
  if (existsSync(deviceLibraries(gfx))) return;
  await fetchPackages('device-libraries', `device libraries for ${gfx}`, {
    suites: ['trixie'],
    packages: ['rocm-device-libs-17'],
  });
}

export function releaseRequest(name: string): SuiteRequest {
  return {
    suites: SUITES.get(name) ?? [],
    packages: ['libamdhip64-dev', 'libhsa-runtime-dev'],
    optionalPackages: ['libroctx-dev', 'libhsa-amd-aqlprofile64-1-dev'],
  };
}

/** Downloads the release, unless the cache has it. */
export async function fetchRelease(name: string): Promise<Rocm> {
  const dir = await fetchPackages(name, `HIP ${name}`, releaseRequest(name));
  const rocm = rocmAt(dir);
  if (!rocm) throw new HipxError(`${dir} holds no HIP headers; remove it to download it again`);
  const version = formatVersion(rocm.version);
  if (!version.startsWith(`${name}.`))
    report(`Debian has moved on: the release "${name}" is now HIP ${version}`);
  return rocm;
}
