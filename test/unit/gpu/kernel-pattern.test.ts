import { expect, it } from 'vitest';

import { toPosixPattern } from '../../../sdk/ts/gpu/kernel-pattern.js';

it.for([
  [String.raw`^gemm_(a|b)+\w*\(\)$`, String.raw`^gemm_(a|b)+\w*\(\)$`],
  [String.raw`(?:a|b)\d\D`, '(a|b)[0-9][^0-9]'],
  [String.raw`[^\d\w\]\-[:upper:]]`, '[^0-9[:alnum:]_[.].][.-.][:upper:]]'],
  ['a+?b??c{2,}?d?', 'a+b?c{2,}d?'],
  [String.raw`scale\<float\>{lambda`, String.raw`scale<float>\{lambda`],
  [String.raw`\\d\(?:`, String.raw`\\d\(?:`],
] as const)('respells %s for POSIX', ([pattern, posix]) => {
  expect(toPosixPattern(pattern)).toBe(posix);
});

it.for(['a(?=b)', '(?<!a)b', '(?<name>a)', String.raw`(a)\1`, String.raw`\x41`, String.raw`[\D]`, '[^]'])(
  'refuses %s, which POSIX cannot say',
  (pattern) => {
    expect(() => toPosixPattern(pattern)).toThrow('the pattern for kernels cannot have');
  },
);
