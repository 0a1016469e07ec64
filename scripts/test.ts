// npm test [-- FILTER... VITEST_OPTION...]
import { releaseUnderTest } from './lib/releases.js';
import { main, runVitest } from './lib/script.js';
import { setUp, setUpRelease } from './lib/set-up.js';

await main(async () => {
  await setUpRelease(releaseUnderTest(), await setUp('test'));
  return runVitest(process.argv.slice(2));
});
