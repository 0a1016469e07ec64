// npm run test:install [-- VITEST_OPTION...] installs the package outside the checkout, and uses it.
import { main, runVitest } from './lib/script.js';
import { setUp } from './lib/set-up.js';

await main(async () => {
  await setUp('test');
  return runVitest(['--project=install', ...process.argv.slice(2)], { HIPX_TEST_INSTALL: '1' });
});
