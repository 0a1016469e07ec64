// Falsifies the generated checks of the schema, and expects the compiler to notice.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { compileText, release } from '../../support/index.js';

const { generatedDir } = release.build;
const [head = '', ...paragraphs] = readFileSync(join(generatedDir, 'cpp/layout_checks.cpp'), 'utf8').split(
  /(?<=namespace hipx::checks \{\n)\n|\n\n(?=using |static_assert|\} {2}\/\/ namespace)/,
);

/** The checks of one type or function, with one of their numbers raised by one. */
function falsified(owner: RegExp, number: RegExp): string {
  const checks = paragraphs.find((each) => owner.test(each)) ?? '';
  expect(checks).toMatch(number);
  return checks.replace(number, (digits) => String(Number(digits) + 1));
}

function compileChecks(...checks: string[]): Promise<string> {
  const flags = ['-Iruntime', `-I${generatedDir}/cpp`, '-w'];
  return compileText('checks.cpp', [head, ...checks, '}'].join('\n'), {
    kind: 'object',
    link: ['hipx'],
    flags,
  });
}

it('notices a wrong size, offset, field size, enum value and argument offset', async () => {
  const failure = await compileChecks(
    falsified(/= ::dim3;/, /(?<=== )\d+/),
    falsified(/= ::hipExtent;/, /(?<=height, )\d+/),
    falsified(/= ::hipPos;/, /(?<=z, \d+, )\d+/),
    falsified(/= ::hipMemcpyKind;/, /(?<=hipMemcpyDefault\) == )\d+/),
    falsified(/api::hipMalloc::/, /(?<=size, )\d+/),
  ).then(() => '', String);
  expect(failure.match(/static assertion failed.*/g)).toEqual(
    [/dim3$/, /::height$/, /::z$/, /failed$/, /hipMalloc::Args::size$/].map((each): unknown =>
      expect.stringMatching(each),
    ),
  );
});

it.each([
  ['byte', /(?<=hasDoubles, )\d+/],
  ['first bit', /(?<=hasDoubles, \d+, )\d+/],
  ['width', /(?<=hasDoubles, \d+, \d+, )\d+/],
])('notices a bit-field with a wrong %s', async (_, number) => {
  await expect(compileChecks(falsified(/hasDoubles/, number))).rejects.toThrow(
    'a bit-field is not where the schema says',
  );
});
