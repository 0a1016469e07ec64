// npm run test:gcc8 builds all of hipx with GCC 8 and glibc 2.28, as RHEL 8 has them, and runs a program under that build.
import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

import { installMissing } from '../scripts/lib/apt.js';
import { releaseDir } from '../scripts/lib/releases.js';
import { missingPackages } from '../scripts/lib/requirements.js';
import { main, runVisibly, SKIPPED } from '../scripts/lib/script.js';
import { HipxError } from '../sdk/ts/base/error.js';
import { packageRoot } from '../sdk/ts/base/installation.js';
import { report } from '../sdk/ts/setup/build-step.js';
import { findProgram } from '../sdk/ts/setup/programs.js';
import { lookForRocm, type Rocm } from '../sdk/ts/setup/rocm.js';

const PACKAGES = ['gxx_impl_linux-64=8.5', 'sysroot_linux-64=2.28'];
const toolchain = releaseDir('gcc-8');
const buildDir = join(packageRoot, 'build/gcc-8');
const compiler = (name: string): string => join(toolchain, `bin/x86_64-conda-linux-gnu-${name}`);

/** Gives the reason if the compiler cannot be had. */
function installCompiler(): string | undefined {
  if (existsSync(compiler('g++'))) return undefined;
  if (!findProgram('micromamba')) return 'micromamba, which installs it from conda-forge, is not on PATH';
  const options = ['--yes', '--quiet', '--override-channels', '--channel', 'conda-forge'];
  if (runVisibly('micromamba', ['create', ...options, '--prefix', toolchain, ...PACKAGES]) === 0)
    return undefined;
  rmSync(toolchain, { recursive: true, force: true });
  return 'micromamba could not install it';
}

/** A ROCm with only its own headers. Debian's lies in /usr/include, beside those of the newer glibc. */
function apartFromGlibc({ includeDir }: Rocm): string {
  const root = join(buildDir, 'rocm');
  rmSync(root, { recursive: true, force: true });
  mkdirSync(join(root, 'include'), { recursive: true });
  for (const folder of ['hip', 'hsa', 'roctracer'])
    symlinkSync(join(includeDir, folder), join(root, 'include', folder));
  return root;
}

await main(async () => {
  const obstacle = installCompiler();
  if (obstacle) {
    report(`SKIPPED: hipx was not built with GCC 8, because ${obstacle}`);
    return SKIPPED;
  }
  installMissing(() => missingPackages('build', lookForRocm()));
  const { compile, release, run, scratchFile, succeeded } = await import('./support/index.js');
  const hipx = join(packageRoot, 'bin/hipx');
  const env = { HIPX_BUILD_DIR: buildDir };
  // Optimizing would take several times as long, so it is left to those who set CMAKE_BUILD_TYPE=Release.
  const settings = {
    CMAKE_BUILD_TYPE: 'None',
    ...process.env,
    ...env,
    CC: compiler('gcc'),
    CXX: compiler('g++'),
  };
  const status = runVisibly(hipx, ['build', '--rocm', apartFromGlibc(release)], { env: settings });
  if (status !== 0) return status;

  const tool = scratchFile(
    'tool.ts',
    `import { counters, onActivity } from 'hipx';
     counters.select(['SQ_WAVES']);
     onActivity(({ kind, counters }) => { if (kind === 'kernel') console.log(counters.SQ_WAVES); });`,
  );
  const command = [await compile('gpu/activity/plain.hip'), 'two-kernels'];
  const { stdout } = succeeded(await run(hipx, ['run', '--vgpu', tool, '--', ...command], { env }));
  if (stdout !== '3\n5\n')
    throw new HipxError(`the kernels have 3 and 5 waves, but the tool printed:\n${stdout}`);
  report('built with GCC 8, and counted the waves of a program under that build');
  return 0;
});
