import { join } from 'node:path';

import { expect, it } from 'vitest';

import { packageRoot } from '../../../support/index.js';
import { launches, memoryCase } from './harness.js';

const example = (name: string): string => join(packageRoot, 'examples', name);

it('leaks.ts lists what was never freed, with the function, file and line that allocated it', async () => {
  const { messages } = await memoryCase('leaks', example('leaks.ts'));
  expect(messages.match(/^leaked .*/gm)).toEqual([
    'leaked 3000 bytes in 3 allocation(s)',
    'leaked 64 bytes in 1 allocation(s)',
  ]);
  const [, innermost, caller] = messages.split('\n');
  expect(innermost).toMatch(
    /^ {4}at \(anonymous namespace\)::forgetful\(unsigned long\) \(.*\.(hip|h):\d+\)$/,
  );
  expect(caller).toMatch(/::leaks\(\) \(.*memory\.hip:\d+\)$/);
});

it('first-nan.ts names the launch that made the first NaN, and no later one', async () => {
  const { messages } = await launches('nan', example('first-nan.ts'));
  expect(messages).toBe('first NaN: launch 1 of divide(float const*, float*, float), args[1][2]');
});

it('smaller-gpu.ts reports its limit, refuses what exceeds it, and counts frees', async () => {
  expect(await memoryCase('greedy', example('smaller-gpu.ts'))).toMatchObject({
    output: ['256 of 256 (256)', '2, then hipErrorOutOfMemory', '56 of 256 (256)', '6 of 256 (256)'],
    messages: '',
  });
});

it('freed-pointers.ts stops launches with freed memory or too few arguments, and no other', async () => {
  const { output, messages } = await launches('bad-arguments', example('freed-pointers.ts'));
  expect(output).toEqual(['hipSuccess', ...Array<string>(3).fill('hipErrorInvalidValue')]);
  expect(messages.match(/^\S.*/gm)).toEqual([
    'argument 0 of add(float*, float) points 0 bytes into memory that was freed',
    'argument 1 of divide(float const*, float*, float) points 4 bytes into memory that was freed',
    'argument 1 of mark(int*, int) was not passed',
  ]);
  expect(messages).toContain('badArguments()');
});
