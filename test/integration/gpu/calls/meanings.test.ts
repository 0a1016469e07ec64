import { expect, it } from 'vitest';

import { meaningless, soundsMeaningful } from '../../../../codegen/data/meanings.js';
import { prototypes } from '../../../../codegen/model/meanings.js';
import type { FunctionSchema } from '../../../../sdk/ts/api/schema.js';
import { release, skipBefore } from '../../../support/index.js';
import { schemaOf } from '../../hooks/release-at-hand.js';

const hipFunctions = schemaOf(release).functions.filter(({ library }) => library === 'hip');

function unclassified(functions: readonly FunctionSchema[]): string[] {
  return functions
    .filter(({ name, meaning }) => !meaning && soundsMeaningful.test(name))
    .map(({ hookName }) => hookName)
    .filter((name) => !meaningless.some(([pattern]) => pattern.test(name)));
}

it('has classified every function of this release that launches, copies, fills, allocates or frees', () => {
  expect(unclassified(hipFunctions)).toEqual([]);
});

it('would notice if any of them lost its meaning, but for those whose names do not tell', () => {
  const classified = hipFunctions.filter(({ meaning }) => meaning);
  const noticed = unclassified(classified.map((each) => ({ ...each, meaning: undefined })));
  const unnoticed = classified.map(({ hookName }) => hookName).filter((name) => !noticed.includes(name));
  expect(unnoticed).toEqual([
    'hipHostRegister',
    'hipHostUnregister',
    'hipIpcCloseMemHandle',
    'hipIpcOpenMemHandle',
  ]);
});

it('gives a per-thread twin the meaning of its plain function', () => {
  const meaningOf = (wanted: string): unknown => hipFunctions.find(({ name }) => name === wanted)?.meaning;
  expect(['hipLaunchKernel_spt', 'hipMemcpy_spt', 'hipMemset_spt'].map(meaningOf)).toEqual([
    'launch',
    'copy',
    'fill',
  ]);
});

it('classifies no function that does not exist', (context) => {
  skipBefore(context, '7.2', 'older releases lack some of them');
  const names = new Set(hipFunctions.map(({ name }) => name));
  expect([...prototypes.keys()].filter((name) => !names.has(name))).toEqual([]);
});
