// Other people's GPU software, which `npm run test:real` keeps in the user's cache beside the releases.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { report } from '../../sdk/ts/setup/build-step.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { withLock } from '../../sdk/ts/base/lock.js';
import { findProgram } from '../../sdk/ts/setup/programs.js';
import { output } from './debian-suite.js';
import { DownloadError, fetchPackages, releaseDir, releaseRequest, requireRoom } from './releases.js';

export interface Software {
  /** Also that of its folder. */
  name: string;
  /** The release of the matrix that it runs on. */
  release: string;
  /** The files of test/real/ that need it. */
  tests: readonly string[];
  /** Whether the short set needs it. */
  short: boolean;
  /** Downloads it, unless the cache has it. */
  fetch(): Promise<unknown>;
}

/** rocBLAS keeps its matrix products in files for each GPU, and most of its size is that of these. */
const OTHER_TARGETS = ['8', '90[068c]', '90a-xnack+', '95', '10', '110[1-9]', '115', '12'].map(
  (number) => `*/library/*gfx${number}*`,
);

/** Unpacked together with its own copy of the release, so that the two match though the suite moves on. */
function fromDebian(about: Omit<Software, 'fetch'>, gigabytes: number, packages: string[]): Software {
  const base = releaseRequest(about.release);
  const request = { ...base, packages: [...base.packages, ...packages], leaveOut: OTHER_TARGETS, gigabytes };
  return { ...about, fetch: () => fetchPackages(about.name, about.name, request) };
}

function fromCondaForge(about: Omit<Software, 'fetch'>, gigabytes: number, packages: string[]): Software {
  const dir = releaseDir(about.name);
  // An environment cannot be renamed, so a file says that it is whole.
  const finished = join(dir, 'finished');
  const download = async (): Promise<void> => {
    if (existsSync(finished)) return;
    if (!findProgram('micromamba'))
      throw new DownloadError(`${about.name} comes from conda-forge, and micromamba is not on PATH`);
    report(`downloading ${about.name} from conda-forge into ${dir}`);
    rmSync(dir, { recursive: true, force: true });
    requireRoom(about.name, gigabytes);
    const options = ['--yes', '--quiet', '--prefix', dir, '--override-channels', '--channel', 'conda-forge'];
    await output('micromamba', ['create', ...options, ...packages]).catch((error: unknown) => {
      if (!(error instanceof HipxError)) throw error;
      throw new DownloadError(`cannot download ${about.name}: ${error.message}`);
    });
    writeFileSync(finished, '');
  };
  return { ...about, fetch: () => withLock(`${dir}.lock`, download) };
}

export const LLAMA: Software = fromDebian(
  {
    name: 'llama.cpp',
    release: '6.4',
    tests: [
      'llama',
      'llama-record',
      'llama-server',
      'ggml-ops',
      'rocblas-6.4',
      'api-6.4',
      'check-6.4',
      'scan',
    ],
    short: true,
  },
  6,
  ['llama.cpp-examples', 'libggml0-backend-hip', 'librocblas-dev', 'librocblas4-bench'],
);

export const LIBRARIES: Software = fromDebian(
  {
    name: 'libraries-7.2',
    release: '7.2',
    tests: ['rocblas-7.2', 'rocfft', 'rocsparse', 'rocprim', 'rccl', 'api-7.2'],
    short: false,
  },
  4,
  ['librocblas-dev', 'librocfft-dev', 'librocsparse-dev', 'librccl-dev'],
);

export const TRITON: Software = fromCondaForge(
  { name: 'triton', release: '7.2', tests: ['triton'], short: true },
  3,
  ['triton=3.6', 'numpy'],
);

export const SOFTWARE: readonly Software[] = [LLAMA, LIBRARIES, TRITON];
