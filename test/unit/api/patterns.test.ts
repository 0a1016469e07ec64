import fc from 'fast-check';
import { expect, it } from 'vitest';

import { findFunctions, matchesGlob } from '../../../sdk/ts/api/patterns.js';

const wordsOf = (...letters: string[]): fc.Arbitrary<string> =>
  fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });

it('a glob matches as the same regular expression does', () => {
  fc.assert(
    fc.property(wordsOf('a', 'b', '*', '?'), wordsOf('a', 'b'), (glob, name) => {
      const expression = new RegExp(`^${glob.replaceAll('?', '.').replaceAll('*', '.*')}$`);
      expect(matchesGlob(glob, name)).toBe(expression.test(name));
    }),
    { seed: 20_240_611, numRuns: 5000 },
  );
});

it('a glob with many stars ends', () => {
  expect(matchesGlob(`${'*a'.repeat(200)}b`, 'a'.repeat(1000))).toBe(false);
});

const functions = [
  { name: 'hipFree', hookName: 'hipFree' },
  { name: 'hipMemcpy', hookName: 'hipMemcpy' },
  { name: 'hipMemcpy_spt', hookName: 'hipMemcpy' },
];

it('a function is found once, by its own name or by that in the source', () => {
  expect(findFunctions(functions, ['hipMemcpy', 'hipM*'])).toEqual([1, 2]);
  expect(findFunctions(functions, ['hipMemcpy_spt', 'hipFree'])).toEqual([0, 2]);
});

it('each pattern of a list must match something', () => {
  expect(() => findFunctions(functions, ['hipFree', 'hipmemcpy'])).toThrow('did you mean hipMemcpy?');
  expect(() => findFunctions(functions, ['.*'])).toThrow(/^no function matches "\.\*"$/);
  expect(() => findFunctions(functions, [])).toThrow('empty');
});
