// npm run test:matrix [-- --releases 5.7,6.4] [--short] [FILTER...]
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { report } from '../sdk/ts/setup/build-step.js';
import { HipxError } from '../sdk/ts/base/error.js';
import { packageRoot } from '../sdk/ts/base/installation.js';
import { type Outcome, summarize, testRelease } from './lib/matrix.js';
import { checkReleaseName, RELEASE_NAMES } from './lib/releases.js';
import { main, runIntegrationTests } from './lib/script.js';
import { setUp, setUpRelease } from './lib/set-up.js';

const SHORT_SET = 'test/short-set.json';

function shortSet(): string[] {
  const paths = JSON.parse(readFileSync(join(packageRoot, SHORT_SET), 'utf8')) as string[];
  const gone = paths.find((path) => !existsSync(join(packageRoot, path)));
  if (gone !== undefined) throw new HipxError(`${SHORT_SET} names ${gone}, which does not exist`);
  return paths;
}

await main(async () => {
  const { values, positionals } = parseArgs({
    options: { releases: { type: 'string' }, short: { type: 'boolean' } },
    allowPositionals: true,
  });
  const releases = values.releases?.split(',').map(checkReleaseName) ?? RELEASE_NAMES;
  const filters = [...(values.short ? shortSet() : []), ...positionals];
  const installed = await setUp('test');

  const outcomes: Outcome[] = [];
  for (const release of releases) {
    report(`testing the release: ${release}`);
    const test = async (): Promise<number> => {
      await setUpRelease(release, installed);
      return runIntegrationTests(filters, { HIPX_TEST_RELEASE: release });
    };
    outcomes.push(await testRelease(release, test));
  }
  const { text, status } = summarize(outcomes);
  console.log(text);
  return status;
});
