// npm test [-- FILTER... VITEST_OPTION...]
import { prepareRelease } from './lib/prepare-release.js';
import { releaseUnderTest } from './lib/releases.js';
import { main, npmProgram, runVisibly } from './lib/script.js';

await main(async () => {
  await prepareRelease(releaseUnderTest());
  return runVisibly(npmProgram('vitest'), ['run', ...process.argv.slice(2)]);
});
