import fc from 'fast-check';
import { expect, it } from 'vitest';

import { compile, run, succeeded } from '../../../support/index.js';

const SAMPLING = { seed: 5, numRuns: 500 };

async function parse(kernels: readonly (readonly [count: number, name: string])[]): Promise<string[][]> {
  const flags = ['-Iruntime', '-Isdk/include', '-D_GLIBCXX_ASSERTIONS'];
  const program = await compile('gpu/events/signatures.cpp', { flags, optimize: 0 });
  const input = kernels.map((kernel) => `${kernel.join(' ')}\n`).join('');
  const lines = succeeded(await run(program, [], { input })).stdout.split('\n');
  return lines.slice(0, -1).map((line) => line.split('\t'));
}

const { type } = fc.letrec<{ type: string; list: string }>((tie) => ({
  list: fc.array(tie('type'), { minLength: 1, maxLength: 3 }).map((types) => types.join(', ')),
  type: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom('int', 'unsigned long', 'float const*', '(anonymous namespace)::View', 'Size<((1)>(2))>'),
    tie('list').map((list) => `std::tuple<${list} >`),
    tie('list').map((list) => `void (*)(${list})`),
    tie('list').map((list) => `run(${list})::{lambda(${list})#1}`),
  ),
}));

it('finds the plain name and each type in a demangled name, however they nest', async () => {
  const plainName = fc.constantFrom('k', 'a::b::k', '(anonymous namespace)::k');
  const suffix = fc.constantFrom('', ' [clone .intern.1]');
  const types = fc.array(type, { maxLength: 4 });
  const kernels = fc.sample(fc.tuple(plainName, types, types, suffix), SAMPLING);
  const parsed = await parse(
    kernels.map(([name, templateArguments, parameters, end]) => {
      const instance = templateArguments.length ? `void ${name}<${templateArguments.join(', ')} >` : name;
      return [parameters.length, `${instance}(${parameters.join(', ')})${end}`];
    }),
  );
  expect(parsed).toEqual(kernels.map(([name, , parameters]) => [name, ...parameters]));
});

it('takes any text as a name', async () => {
  const unit = fc.constantFrom('(', ')', '<', '>', '{', '}', ',', ', ', ' ', '*', '&', ' const', 'k');
  const kernels = fc.sample(fc.tuple(fc.nat(3), fc.string({ unit, minLength: 1 })), SAMPLING);
  expect((await parse(kernels)).map((fields) => fields.length - 1)).toEqual(kernels.map(([count]) => count));
});
