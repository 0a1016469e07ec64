// npm run test:gpu [-- FILTER...] runs the integration tests on this machine's AMD GPU.
import { report } from '../sdk/ts/setup/build-step.js';
import { HipxError } from '../sdk/ts/base/error.js';
import { findPhysicalGpu } from '../sdk/ts/setup/gpu.js';
import { releaseUnderTest } from './lib/releases.js';
import { main, runIntegrationTests } from './lib/script.js';
import { setUp, setUpRelease } from './lib/set-up.js';

await main(async () => {
  const gpu = findPhysicalGpu();
  if (!gpu) throw new HipxError('this machine has no AMD GPU; `npm test` uses the virtual one');
  if (!gpu.accessible)
    throw new HipxError(`cannot open /dev/kfd to use the ${gpu.gfx}: is this user in the group render?`);
  await setUpRelease(releaseUnderTest(), await setUp('test'));
  report(`testing on the physical ${gpu.gfx}`);
  return runIntegrationTests(process.argv.slice(2), { HIPX_TEST_GPU: 'physical' });
});
