// npm run test:rocrand [-- FILTER...] runs AMD's own tests of rocRAND, as Debian builds them, on the virtual GPU.
import { join } from 'node:path';
import { report } from '../sdk/ts/setup/build-step.js';
import { HipxError } from '../sdk/ts/base/error.js';
import { runProcess } from './support/process.js';
import { fetchPackages } from '../scripts/lib/releases.js';
import { main } from '../scripts/lib/script.js';
import { setUp } from '../scripts/lib/set-up.js';

const TIME_LIMIT_MS = 600_000;

/** The sixth generator of a parameterised test is MT19937, whose start alone is too much to interpret. */
const NOT_MT19937 = '-*/5';

/** Programs, each with its --gtest_filter. What is left out only takes too long. */
const SELECTION: Record<string, string> = {
  basic: NOT_MT19937,
  generate: NOT_MT19937,
  generate_uniform: NOT_MT19937,
  generate_normal: NOT_MT19937,
  kernel_lfsr113: '*',
  kernel_mrg: '-*_range',
  kernel_mtgp32: '*',
  kernel_philox4x32_10: '*',
  kernel_scrambled_sobol32: '-*poisson*:*discrete*',
  kernel_sobol32: '*',
  kernel_sobol64: '*',
  kernel_threefry2x32_20: '*',
  kernel_threefry2x64_20: '-*_range',
  kernel_threefry4x32_20: '*',
  kernel_threefry4x64_20: '*',
  kernel_xorwow: '*',
  mtgp32_prng: '*',
  philox_prng: '*',
  sobol32_qrng: '*',
};

async function passes(root: string, virtualGpu: string, name: string, filter: string): Promise<boolean> {
  const libDir = join(root, 'usr/lib/x86_64-linux-gnu');
  const program = join(root, 'usr/libexec/rocm/librocrand1-tests', `test_rocrand_${name}`);
  const args = ['--library-path', libDir, '--preload', virtualGpu, program, `--gtest_filter=${filter}`];
  const { status, stdout, stderr } = await runProcess(join(libDir, 'ld-linux-x86-64.so.2'), args, {
    timeout: TIME_LIMIT_MS,
  });
  const count = Number(/^\[ {2}PASSED {2}\] (\d+) test/m.exec(stdout)?.[1] ?? 0);
  const passed = status === 0 && count > 0;
  report(passed ? `${name}: ${count} passed` : `${name} failed:\n${stdout}${stderr}`);
  return passed;
}

await main(async () => {
  const filters = process.argv.slice(2);
  const chosen = Object.entries(SELECTION).filter(
    ([name]) => filters.length === 0 || filters.some((part) => name.includes(part)),
  );
  if (chosen.length === 0)
    throw new HipxError(`no program matches; there are ${Object.keys(SELECTION).join(', ')}`);

  const virtualGpu = join((await setUp('build')).prefix, 'lib/libhipx_vgpu.so');
  const root = await fetchPackages('rocrand-tests', "rocRAND's tests", {
    suites: ['trixie'],
    packages: ['librocrand1-tests'],
    optionalPackages: [],
  });
  let failures = 0;
  for (const [name, filter] of chosen) {
    if (!(await passes(root, virtualGpu, name, filter))) failures++;
  }
  return failures === 0 ? 0 : 1;
});
