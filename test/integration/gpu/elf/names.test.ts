import fc from 'fast-check';
import { expect, it } from 'vitest';

import { demangleAll } from '../../../../sdk/ts/tools/dump/demangle.js';
import { compile, release, run, succeeded } from '../../../support/index.js';
import { runTools, script } from '../events/harness.js';
import { WITH_RUNTIME_SOURCES } from './support.js';

/** The demangled and the plain name of each, in a process without comgr. */
async function namesOf(symbols: readonly string[]): Promise<string[][]> {
  const program = await compile('gpu/elf/names.cpp', WITH_RUNTIME_SOURCES);
  const { stdout } = succeeded(
    await run(program, [], { input: symbols.map((each) => `${each}\n`).join('') }),
  );
  return stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => line.split('\t'));
}

const LONG = `_ZN2ns5tiledB2v1IJ${'Li1E'.repeat(400)}EEEvPfi`;

it('drops the suffixes of compilers and linkers, in C++ and TypeScript alike', async () => {
  const known = ['.static.0f3a9', '.intern.77ab', '.llvm.1234', '.__uniq.98.llvm.5', '__static__ab12'];
  const clones = ['', '.cold', '.isra.0', '.constprop.1.clone.2', '.Mixed_Case'];
  const cases = [
    ...[...known, ...clones].map((suffix) => [`_ZL5scalePfi${suffix}`, 'scale(float*, int)', 'scale']),
    ...known.map((suffix) => [`scale${suffix}`, 'scale', 'scale']),
    ['fusion.12', 'fusion.12', 'fusion.12'],
    ['_ZN2ns5scaleB2v1IfEEvPT_', 'void ns::scale[abi:v1]<float>(float*)', 'ns::scale'],
    ['_Z4eachIZN1AlsEiEUlvE_EvT_', expect.stringContaining('each<A::operator<<(int)::') as string, 'each'],
  ] as [symbol: string, name: string, plain: string][];
  const symbols = cases.map(([symbol]) => symbol);
  expect(await namesOf(symbols)).toEqual(cases.map(([, ...names]) => names));
  const inTypeScript = demangleAll(symbols);
  expect(symbols.map((symbol) => inTypeScript.get(symbol) ?? symbol)).toEqual(cases.map(([, name]) => name));
});

it('reads a long symbol, or at least its plain name', async () => {
  expect(demangleAll([LONG]).get(LONG)).toMatch(/^void ns::tiled\[abi:v1\]<1, .*>\(float\*, int\)$/);
  const hidden = LONG.replace('2ns', '12_GLOBAL__N_1');
  expect((await namesOf([LONG, hidden])).map(([, plain]) => plain)).toEqual([
    'ns::tiled',
    '(anonymous namespace)::tiled',
  ]);
});

it('takes any text as a symbol', async () => {
  const unit = fc.constantFrom(...'_Z N L B I E 1 99999999999999999999 k . .llvm. [abi: ] < >'.split(' '));
  const symbols = fc
    .sample(fc.string({ unit }), { seed: 3, numRuns: 1000 })
    .flatMap((each) => [each, `_Z${each}`]);
  expect(await namesOf(symbols)).toHaveLength(symbols.length);
});

it('gives onLaunch the plain name and the types of each kernel', async () => {
  const tool = script(`onLaunch(({ kernel, args }) => note([kernel.plainName, args[0].element, args[1]]));`);
  const { notes } = await runTools(tool, [await compile('gpu/elf/odd_names.hip')]);
  const names = ['ns::lengthy', 'ns::lengthy', 'ns::tagged', 'suffixed', 'constrained'];
  const expected: unknown[][] = names.map((name, index) => [name, 'float32', index + 1]);
  // Here its kernels are compiled by a clang whose mangling of the last is newer than its comgr.
  if (release.name === '5.7') expected[4] = ['constrained', null, expect.anything()];
  expect(notes).toEqual(expected);
});
