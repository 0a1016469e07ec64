import fc from 'fast-check';
import { expect, it } from 'vitest';

import { HipxError } from '../../../../sdk/ts/base/error.js';
import { KINDS } from '../../../../sdk/ts/tools/check/findings.js';
import {
  matchesPattern,
  parseSuppressions,
  readSuppressions,
} from '../../../../sdk/ts/tools/check/suppressions.js';
import { scratchFile } from '../../../support/scratch.js';

it('reads each line, however it is spaced, ended or commented', () => {
  const name = fc.constantFrom('*', 'ns::scale', 'void add<float, 3>(float*, int)', 'mul_mat_*', '_Z4fillPi');
  const line = fc.record({
    kind: fc.constantFrom('*', ...KINDS),
    name,
    between: fc.constantFrom(' ', '\t', ':', ': ', '   '),
    comment: fc.constantFrom('', ' ', '  # why'),
    blanks: fc.nat(2),
  });
  const property = fc.property(fc.array(line), fc.constantFrom('\n', '\r\n'), (lines, end) => {
    const text = lines.map(
      (each) => `${end.repeat(each.blanks)} ${each.kind}${each.between}${each.name}${each.comment}`,
    );
    let number = 0;
    expect(parseSuppressions(text.join(end), 'f')).toEqual(
      lines.map(({ kind, name, blanks }) => ({ kind, name, place: `f:${(number += blanks + 1)}` })),
    );
  });
  fc.assert(property, { seed: 1 });
});

it('takes any text, or names the line that is wrong', () => {
  const property = fc.property(fc.string({ unit: 'binary' }), (text) => {
    try {
      parseSuppressions(`race *\n${text}`, 'f');
    } catch (error) {
      expect(error).toBeInstanceOf(HipxError);
      expect((error as Error).message).toMatch(/^f:[2-9]\d*: /);
    }
  });
  fc.assert(property, { seed: 1 });
  expect(() => parseSuppressions('\nleak', 'f')).toThrow("f:2: after the kind comes a kernel's name");
});

it('reads a file with a byte order mark, and refuses one of more than 1 MiB', () => {
  expect(readSuppressions(scratchFile('a.txt', '\ufeffRace scale'))).toMatchObject([
    { kind: 'race', name: 'scale' },
  ]);
  expect(() => readSuppressions(scratchFile('b.txt', '#'.repeat(2 ** 20 + 1)))).toThrow('larger than 1 MiB');
});

it('matches as a regular expression would', () => {
  const text = (letters: string): fc.Arbitrary<string> =>
    fc.string({ unit: fc.constantFrom(...letters.split('')), maxLength: 7 });
  const property = fc.property(text('ab*'), text('ab'), (pattern, name) => {
    expect(matchesPattern(pattern, name)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
