// The ROCm release and the GPU that the tests run on.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { INSTALLED, releaseBuild, releaseDir, releaseUnderTest } from '../../scripts/lib/releases.js';
import { findPhysicalGpu, virtualGfx } from '../../sdk/ts/setup/gpu.js';
import { type Build, currentBuild, packageBuild } from '../../sdk/ts/base/installation.js';
import { findRocm, type Rocm } from '../../sdk/ts/setup/rocm.js';
import { rocmFor } from '../../sdk/ts/setup/stamp.js';

export interface Release extends Rocm {
  /** HIP's major.minor, such as "5.2". */
  name: string;
  /** hipx's build for this release. */
  build: Build;
  /** An unpacked release has its own glibc, and with it its own dynamic loader. */
  loader: string | undefined;
  /** Whether HIP is this major.minor or newer. */
  atLeast(version: string): boolean;
}

/** One of the matrix's releases, which must have been fetched, or "installed". */
export function findRelease(id: string): Release {
  const installed = id === INSTALLED;
  // While another release is under test, HIPX_BUILD_DIR names that one's build.
  const installedBuild = releaseUnderTest() === INSTALLED ? currentBuild() : packageBuild;
  const build = installed ? installedBuild : releaseBuild(id);
  const rocm = installed ? rocmFor(build) : findRocm(releaseDir(id));
  const { major, minor } = rocm.version;
  const loader = join(rocm.libDir, 'ld-linux-x86-64.so.2');
  return {
    ...rocm,
    name: `${major}.${minor}`,
    build,
    loader: rocm.root !== '/usr' && existsSync(loader) ? loader : undefined,
    atLeast(version: string): boolean {
      const [wantedMajor = 0, wantedMinor = 0] = version.split('.').map(Number);
      return major > wantedMajor || (major === wantedMajor && minor >= wantedMinor);
    },
  };
}

export interface Gpu {
  physical: boolean;
  gfx: string;
}

function gpuUnderTest(): Gpu {
  const wanted = process.env.HIPX_TEST_GPU || 'virtual';
  if (wanted === 'virtual') return { physical: false, gfx: virtualGfx() };
  if (wanted !== 'physical') throw new Error(`HIPX_TEST_GPU is "${wanted}", not "virtual" or "physical"`);
  const found = findPhysicalGpu();
  if (!found?.accessible) throw new Error('HIPX_TEST_GPU is "physical", but no AMD GPU can be opened');
  return { physical: true, gfx: found.gfx };
}

export const release: Release = findRelease(releaseUnderTest());
export const gpu: Gpu = gpuUnderTest();
