import fc from 'fast-check';
import { expect, it } from 'vitest';

import { VALUE_TYPES } from '../../../../sdk/ts/api/enums.js';
import { compile, run, succeeded } from '../../../support/index.js';

const SAMPLING = { seed: 5, numRuns: 500 };

const flags = ['-Iruntime', '-Isdk/include', '-D_GLIBCXX_ASSERTIONS'];
const program = (): Promise<string> => compile('gpu/events/signatures.cpp', { flags, optimize: 0 });

async function parse(kernels: readonly (readonly [count: number, name: string])[]): Promise<string[][]> {
  const input = kernels.map((kernel) => `${kernel.join(' ')}\n`).join('');
  const lines = succeeded(await run(await program(), [], { input })).stdout.split('\n');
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

const TENSILE =
  'AddressD:by_value:8:u64 AddressA:by_value:8:u64 Alpha:by_value:4:u32 SizesSum:by_value:4:u32';

it.each([
  ['k', 'x:global_buffer:8:f16 y:global_buffer:8:struct a:by_value:2:bf16', 'float16* bytes* bfloat16'],
  [
    'k',
    'a:by_value:8:f64 v:by_value:16:f32 n:by_value:4:i32 address:by_value:8:u64',
    'float64 bytes int32 bytes',
  ],
  ['k(float*)', 'x:global_buffer:8:i8', 'float32*'],
  ['Cijk_Ailk_Bljk_HB_MT16x16x8_GSU1_', TENSILE, 'float16* float16* bytes uint32'],
  ['Cijk_Ailk_Bljk_BSS_BH_MT16x16x8_GSU1_', TENSILE, 'float32* bfloat16* float32 uint32'],
  ['Cijk_Ailk_Bljk_HHS_BH_MT16x16x8_GSU4_GSUAMB', TENSILE, 'float32* float16* float32 uint32'],
  ['Cijk_Alik_Bljk_I8II_BH_MT16x16x8', TENSILE, 'int32* int8* int32 uint32'],
  ['Cijk_Ailk_Bljk_SB_GB_MT16x16x8', TENSILE, 'bytes* bytes* float32 uint32'],
  ['Cijk_Ailk_Bljk_B8B8S_BH_MT16x16x8', TENSILE, 'bytes* bytes* bytes uint32'],
  [
    'Cijk_Ailk_Bljk_HSS_BH_MT8',
    ':global_buffer:8: '.repeat(5).trim(),
    'float32* float32* float16* float16* bytes*',
  ],
  ['Cijk_A_B_', TENSILE, 'bytes* bytes* bytes uint32'],
])('takes the types of %s from its metadata and its name, case %#', async (name, parameters, expected) => {
  const { stdout } = succeeded(await run(await program(), [name, ...parameters.split(/[ :]/)]));
  const types = stdout
    .trim()
    .split('\n')
    .map((line) => line.split(' ').map((code) => VALUE_TYPES[Number(code)]));
  expect(types.map(([type, element]) => (type === 'pointer' ? `${element}*` : type)).join(' ')).toBe(
    expected,
  );
});
