// The kept recording is of test/programs/chipstar/portable.hip on chipStar 1.2.1, so these need no chipStar.

import { expect, it } from 'vitest';

import { compile, keptRecording } from '../../support/index.js';
import { diff, MATCH, recorded } from '../tools/record/recordings.js';

const kept = keptRecording('chipstar');

it("matches a recording from chipStar with a fresh one from AMD's HIP", async () => {
  const fresh = await recorded([await compile('chipstar/portable.hip')]);
  expect(await diff(kept, fresh)).toMatchObject(MATCH);
});

it('blames the kernel whose argument differs between the two', async () => {
  const fresh = await recorded([await compile('chipstar/portable.hip'), 'fault']);
  const { status, headline, stdout } = await diff(kept, fresh);
  expect(status).toBe(1);
  expect(headline).toContain('First divergence: Kernel #1 (blend)');
  expect(stdout).toContain('Arg 1 differs at byte 4 (3 vs 4)');
});
