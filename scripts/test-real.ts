// npm run test:real [-- [--short] FILTER... VITEST_OPTION...]
import { report } from '../sdk/ts/setup/build-step.js';
import { HipxError } from '../sdk/ts/base/error.js';
import { DownloadError } from './lib/releases.js';
import { main, runVitest, SKIPPED } from './lib/script.js';
import { setUp, setUpRelease } from './lib/set-up.js';
import { SOFTWARE } from './lib/software.js';

await main(async () => {
  const short = process.argv.includes('--short');
  const args = process.argv.slice(2).filter((arg) => arg !== '--short');
  const firstOption = args.findIndex((arg) => arg.startsWith('-'));
  const filters = firstOption < 0 ? args : args.slice(0, firstOption);
  const options = [...args.slice(filters.length), ...(short ? ['--tags-filter=short'] : [])];

  const offered = SOFTWARE.filter((software) => software.short || !short);
  const names = offered.flatMap(({ tests }) => tests);
  const unknown = filters.find((filter) => !names.some((name) => name.includes(filter)));
  if (unknown !== undefined)
    throw new HipxError(`no test matches "${unknown}"; there are ${names.join(', ')}`);
  const isChosen = (name: string): boolean =>
    filters.length === 0 || filters.some((filter) => name.includes(filter));

  const installed = await setUp(short ? 'test' : 'scan');
  const files: string[] = [];
  const skipped: string[] = [];
  for (const software of offered) {
    const tests = software.tests.filter(isChosen);
    if (tests.length === 0) continue;
    try {
      await software.fetch();
      await setUpRelease(software.release, installed);
      files.push(...tests.map((name) => `test/real/${name}.test.ts`));
    } catch (error) {
      if (!(error instanceof DownloadError)) throw error;
      skipped.push(`SKIPPED ${tests.join(', ')}: ${error.message}`);
    }
  }

  const vitest = ['--project=real', ...files, ...options];
  const status = files.length > 0 ? runVitest(vitest, { HIPX_TEST_REAL: '1' }) : 0;
  for (const line of skipped) report(line);
  return status === 0 && skipped.length > 0 ? SKIPPED : status;
});
