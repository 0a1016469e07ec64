// The roles in codegen/data/meanings.ts go by position, so each function is called to show that they are right.
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { compile, gpu, hipxOnGpu, programsDir, release, succeeded } from '../../../support/index.js';
import { functionsThat } from './harness.js';

/** Allocations and frees that the tool skips, since HIP would refuse them. */
const SKIPPED = [
  'Mipmapped', // a gfx90a has none
  'Ipc', // virtual GPUs share no memory between processes
  ...(release.atLeast('6.4') ? [] : ['MemMap', 'MemUnmap']),
];

it('describes what HIP does for each function that copies, fills, allocates or frees', async (context) => {
  const program = await compile('gpu/events/every_memory_function.c', {
    link: ['hip'],
    libraries: [await compile('gpu/events/symbol.hip', { kind: 'library' })],
    flags: ['-Wno-deprecated-declarations'],
  });
  const tool = join(programsDir, 'gpu/events/every-memory-function-tool.ts');
  const result = await hipxOnGpu(['run', tool], [program], { env: { SKIPPED: SKIPPED.join('|') } });
  context.skip((gpu.physical || gpu.gfx === 'gfx942') && result.status === 77, 'this GPU has no arrays');
  expect(succeeded(result).stderr).not.toContain('hipx:');

  const calls = [...result.stdout.matchAll(/^call (\w+)\n([^]*?)^expect (.*)/gm)];
  expect(calls.map(([, name, seen = '']) => `${name}: ${seen.trim().replaceAll('\n', '; ')}`)).toEqual(
    calls.map(([, name, , expected]) => `${name}: ${expected}`),
  );
  expect(new Set(calls.map(([, name]) => name))).toEqual(
    await functionsThat('copy', 'fill', 'alloc', 'free'),
  );
});
