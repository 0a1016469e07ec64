// npm run test:install [-- VITEST_OPTION...] installs the package outside the checkout, and uses it.
import { main, npmProgram, runVisibly } from './lib/script.js';
import { setUp } from './lib/set-up.js';

await main(async () => {
  await setUp('test');
  return runVisibly(npmProgram('vitest'), ['run', '--project=install', ...process.argv.slice(2)], {
    env: { ...process.env, HIPX_TEST_INSTALL: '1' },
  });
});
