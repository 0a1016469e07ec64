import { existsSync } from 'node:fs';

import { expect, it } from 'vitest';

import { packageBuild, stampPath } from '../../../../sdk/ts/base/installation.js';
import { compile, findRelease, release, runsOnInstalledRelease, skipBefore } from '../../../support/index.js';
import { diff, MATCH, recorded } from './recordings.js';

it('matches one program that was recorded on two ROCm releases', async (context) => {
  skipBefore(context, '7.2', 'it runs once, between 7.2 and the installed release');
  context.skip(!release.loader || !existsSync(stampPath(packageBuild)), 'it needs builds for two releases');
  runsOnInstalledRelease(context);
  const installed = findRelease('installed');
  const here = await recorded([await compile('tools/record/solver.hip')]);
  const there = await recorded([await compile('tools/record/solver.hip', { release: installed })], {
    env: { HIPX_BUILD_DIR: '' },
  });
  expect(installed.name).not.toBe(release.name);
  expect(await diff(here, there)).toMatchObject(MATCH);
});
