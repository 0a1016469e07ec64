// What each npm script needs of the machine. A need is met by a program or a file, wherever that came from.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { buildTools, type Needs, unmet } from '../../sdk/ts/setup/build-tools.js';
import type { Rocm } from '../../sdk/ts/setup/rocm.js';

export type Purpose = 'build' | 'test' | 'scan' | 'bench' | 'lint' | 'docs';

export interface MissingPackages {
  /** Nothing works without these. */
  essential: string[];
  /** Only some tests, benchmarks or linters use these. */
  extra: string[];
}

const DEBIAN_ROCM: Needs = {
  hipcc: ['/usr/bin/hipcc'], // brings the clang that the generator runs
  'libamdhip64-dev': ['/usr/include/hip/hip_runtime_api.h'],
  'libhsa-runtime-dev': ['/usr/include/hsa/hsa.h'],
};

const DEBIAN_ROCM_LIBRARIES: Needs = {
  'librocm-smi-dev': ['/usr/include/rocm_smi'],
  'librocprim-dev': ['/usr/include/rocprim'],
  'librocrand-dev': ['/usr/include/rocrand'],
};

/** Compiles kernels against the unpacked releases' headers. */
const CLANG: Needs = {
  'clang-19': ['clang++-19'],
  'clang-tools-19': ['clang-offload-bundler-19'],
  'lld-19': ['ld.lld-19'],
  'llvm-19': ['llvm-objdump-19'],
};

const TEST: Needs = {
  ...CLANG,
  // These two compile kernels to SPIR-V.
  'clang-15': ['clang++-15'],
  'llvm-spirv-15': ['llvm-spirv-15'],
  doxygen: ['doxygen'],
  fish: ['fish'],
  gdb: ['gdb'],
  git: ['git'],
  lcov: ['genhtml'],
  make: ['make'],
  mpich: ['mpiexec'],
  'libmpich-dev': ['/usr/include/x86_64-linux-gnu/mpich/mpi.h'],
  'pkg-config': ['pkg-config'],
  python3: ['/usr/bin/python3'],
  strace: ['strace'],
  time: ['time'],
  valgrind: ['valgrind'],
  zsh: ['zsh'],
  zstd: ['zstd'],
};

const EXTRA: Record<Purpose, Needs> = {
  build: {},
  docs: { doxygen: ['doxygen'] },
  test: TEST,
  scan: { ...TEST, 'llvm-22': ['llvm-objdump-22'] },
  bench: { ...CLANG, ltrace: ['ltrace'], time: ['time'], uftrace: ['uftrace'], valgrind: ['valgrind'] },
  // clang-tidy reads the tests' programs, and so their headers.
  lint: { ...TEST, 'clang-format-19': ['clang-format-19'], 'clang-tidy-19': ['clang-tidy-19'] },
};

/** Debian's ROCm packages are asked for only if the machine has no ROCm, or has Debian's. */
export function missingPackages(purpose: Purpose, rocm: Rocm | undefined): MissingPackages {
  const usesDebianRocm = rocm === undefined || rocm.root === '/usr';
  const bringsClang = rocm !== undefined && existsSync(join(rocm.root, 'bin/hipcc'));
  const compiler = usesDebianRocm ? DEBIAN_ROCM : bringsClang ? {} : CLANG;
  const libraries = usesDebianRocm && purpose !== 'build' ? DEBIAN_ROCM_LIBRARIES : {};
  const essential = unmet({ ...buildTools(), ...compiler });
  return {
    essential,
    extra: unmet({ ...EXTRA[purpose], ...libraries }).filter((name) => !essential.includes(name)),
  };
}
