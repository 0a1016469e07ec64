// npm run test:gpu [-- FILTER...] runs the integration tests on this machine's AMD GPU.
import { readFileSync, rmSync } from 'node:fs';
import { release as kernelRelease } from 'node:os';
import { join } from 'node:path';
import { packageVersion } from '../sdk/ts/base/installation.js';
import { describeRocm } from '../sdk/ts/setup/rocm.js';
import { rocmFor } from '../sdk/ts/setup/stamp.js';
import { summaryLines, type TestResults } from './lib/gpu-summary.js';
import { report } from '../sdk/ts/setup/build-step.js';
import { HipxError } from '../sdk/ts/base/error.js';
import { findPhysicalGpu, VIRTUAL_TARGETS } from '../sdk/ts/setup/gpu.js';
import { releaseUnderTest } from './lib/releases.js';
import { main, runVitest } from './lib/script.js';
import { setUp, setUpRelease } from './lib/set-up.js';

const INSTRUMENTING = [
  'gpu/instrument',
  'tools/check',
  'tools/profile',
  'tools/record/pool',
  'tools/record/touched',
  'tools/progress',
  'tutorial',
  'tools/replay',
];

await main(async () => {
  const gpu = findPhysicalGpu();
  if (!gpu) throw new HipxError('this machine has no AMD GPU; `npm test` uses the virtual one');
  if (!gpu.accessible)
    throw new HipxError(`cannot open /dev/kfd to use the ${gpu.gfx}: is this user in the group render?`);
  const build = await setUp('test');
  await setUpRelease(releaseUnderTest(), build);
  report(`testing on the physical ${gpu.gfx}`);
  // hipx instruments just the targets that its virtual GPU has.
  const leftOut = VIRTUAL_TARGETS.some((gfx) => gfx === gpu.gfx) ? [] : INSTRUMENTING;
  const results = join(build.dir, 'gpu-tests.json');
  rmSync(results, { force: true });
  const options = [
    '--project=integration',
    '--reporter=default',
    '--reporter=json',
    `--outputFile.json=${results}`,
    ...leftOut.map((name) => `--exclude=test/integration/${name}{.test.ts,/**}`),
  ];
  const filters = process.argv.slice(2);
  const status = runVitest([...filters, ...options], { HIPX_TEST_GPU: 'physical' });
  const facts = {
    hipx: packageVersion(),
    GPU: gpu.gfx,
    ROCm: process.env.HIPX_TEST_RELEASE ?? describeRocm(rocmFor(build)),
    System: `Linux ${kernelRelease()}, Node ${process.versions.node}`,
    ...(filters.length > 0 && { Only: filters.join(' ') }),
    ...(leftOut.length > 0 && { 'Not run, as hipx cannot instrument this target': leftOut.join(', ') }),
  };
  const lines = summaryLines(facts, JSON.parse(readFileSync(results, 'utf8')) as TestResults);
  console.log(['', 'For a report, copy from here on:', '', ...lines].join('\n'));
  return status;
});
