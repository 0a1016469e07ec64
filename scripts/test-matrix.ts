// npm run test:matrix [-- --releases 5.7,6.4] [--gfx gfx90a,gfx942] [--short] [FILTER...]
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { report } from '../sdk/ts/setup/build-step.js';
import { HipxError } from '../sdk/ts/base/error.js';
import { packageRoot } from '../sdk/ts/base/installation.js';
import { checkTargetName, VIRTUAL_TARGETS, virtualGfx } from '../sdk/ts/setup/gpu.js';
import { type Outcome, summarize, testRelease } from './lib/matrix.js';
import { checkReleaseName, RELEASE_NAMES } from './lib/releases.js';
import { main, runVitest } from './lib/script.js';
import { setUp, setUpRelease } from './lib/set-up.js';

/** What differs between releases is tried on the default target, and what differs between targets on the others. */
function shortSet(gfx: string): string[] {
  const list = gfx === VIRTUAL_TARGETS[0] ? 'test/short-set.json' : 'test/short-target-set.json';
  const paths = JSON.parse(readFileSync(join(packageRoot, list), 'utf8')) as string[];
  const gone = paths.find((path) => !existsSync(join(packageRoot, path)));
  if (gone !== undefined) throw new HipxError(`${list} names ${gone}, which does not exist`);
  return paths;
}

await main(async () => {
  const { values, positionals } = parseArgs({
    options: { releases: { type: 'string' }, gfx: { type: 'string' }, short: { type: 'boolean' } },
    allowPositionals: true,
  });
  const targets = values.gfx?.split(',').map((name) => checkTargetName(name, '--gfx')) ?? [virtualGfx()];
  const named = values.releases?.split(',').map(checkReleaseName);
  const installed = await setUp('test');

  const outcomes: Outcome[] = [];
  for (const gfx of targets) {
    const isDefault = gfx === VIRTUAL_TARGETS[0];
    const filters = [...(values.short ? shortSet(gfx) : []), ...positionals];
    process.env.HIPX_VGPU_GFX = gfx;
    // The older releases do not know every target.
    for (const release of named ?? (isDefault ? RELEASE_NAMES : RELEASE_NAMES.slice(-1))) {
      const title = isDefault ? release : `${release} on ${gfx}`;
      report(`testing the release: ${title}`);
      const test = async (): Promise<number> => {
        await setUpRelease(release, installed);
        return runVitest(['--project=integration', ...filters], { HIPX_TEST_RELEASE: release });
      };
      outcomes.push(await testRelease(title, test));
    }
  }
  const { text, status } = summarize(outcomes);
  console.log(text);
  return status;
});
