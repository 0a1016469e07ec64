import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { Drafts } from '../../../sdk/ts/base/files.js';
import { scratchDir } from '../../support/scratch.js';

it('leaves no draft behind when one cannot take its place', () => {
  const folder = scratchDir({ 'taken/file': 'mine' });
  const drafts = new Drafts();
  writeFileSync(drafts.pathFor(join(folder, 'taken')), 'new');
  expect(() => drafts.publish()).toThrow(/EISDIR/);
  drafts.discard();
  expect(readdirSync(folder)).toEqual(['taken']);
  expect(readFileSync(join(folder, 'taken/file'), 'utf8')).toBe('mine');
});
