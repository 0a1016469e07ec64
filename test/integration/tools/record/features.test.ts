import { join } from 'node:path';

import { beforeAll, describe, expect, it } from 'vitest';

import { compile, hipxCommand, hipxOnGpu, onGpu, scratchDir, start } from '../../../support/index.js';
import { cppTool } from '../../gpu/events/harness.js';
import { diff, MATCH, recorded, show } from './recordings.js';

let program: string;

beforeAll(async () => {
  program = await compile('tools/record/features.hip');
});

function changesIn(listing: string): string[] {
  return [...listing.matchAll(/ (\S+(?: value)?)s? changed \(first: idx (.*)\)/g)].map(
    ([, type, change]) => `${type} ${change}`,
  );
}

it('records the effect of each launch function, and of each kernel of a graph', async () => {
  const env = { MODULE: await compile('tools/record/module.hip', { kind: 'bundle' }) };
  const listing = await show(await recorded([program, 'launch-functions'], { env }));
  const typeAt = (step: number): string => (step === 3 || step === 4 ? 'byte' : 'int32 value');
  expect(changesIn(listing)).toEqual(
    Array.from({ length: 9 }, (_, step) => `${typeAt(step)} 0: ${step} -> ${step + 1}`),
  );
  expect(listing.match(/in a graph/g)).toHaveLength(4);
});

describe('memory', () => {
  let plain: string;
  beforeAll(async () => {
    plain = await recorded([program, 'memory-kinds']);
  });

  it('is recorded behind interior pointers and in structs, pinned or managed, in its own type', async () => {
    const listing = await show(plain);
    expect(changesIn(listing)).toEqual([
      'int32 value 0: 0 -> 10',
      'byte 4: 0 -> 1',
      'int32 value 0: 20 -> 21',
      'int32 value 0: 30 -> 31',
      'int32 value 0: 0 -> 11',
      'half value 0: 0 -> 3',
      'double value 0: 0 -> 0.5',
      'float value 2: 0 -> 2',
      'int32 value 0: 1 -> 2',
    ]);
    expect(listing).toContain('Arg 0 (int*): allocation #0 + 24, 8 bytes');
    expect(listing).toContain('Arg 0+8: allocation #0 + 8, 24 bytes');
    expect(listing).toContain('Arg 3 (float): 2\n');
    expect(listing).toMatch(/block 5000x1x1.*failed with error/);
  });

  it('matches when stored addresses are others', async () => {
    expect(await diff(plain, await recorded([program, 'memory-kinds', 'variant']))).toMatchObject(MATCH);
  });

  it('shows what the host wrote to it, and what a pitched copy did', async () => {
    const { stdout } = await diff(
      plain,
      await recorded([program, 'memory-kinds'], { env: { MANAGED: '40', CORNER: '1' } }),
    );
    expect(stdout).toMatch(
      /^First divergence: input of Kernel #3 \(add\): Arg 0: .*30 vs 40\)\n.*the host can write/,
    );
    expect(stdout).toContain('(host to device, 24 bytes)\n  1 diffs (first: idx 5: 6 vs 9)');
  });
});

it.each([
  ['pipeline', 1],
  ['threads-and-devices', 2],
])('matches another interleaving of %s', async (name, vgpu) => {
  const [a, b] = [
    await recorded([program, name], { vgpu }),
    await recorded([program, name, 'variant'], { vgpu }),
  ];
  expect(await diff(a, b)).toMatchObject(MATCH);
});

it('records kernels that wait for a later kernel, or for the host', async () => {
  const directory = await recorded([program, 'waiting'], { flags: ['--wait', '0.3'] });
  const listing = await show(directory);
  expect(listing).not.toContain('left out');
  expect(changesIn(listing)).toEqual(
    expect.arrayContaining(
      ['0: 0 -> 7', '0: 7 -> 8', '0: 0 -> 1', '0: 8 -> 7'].map((change) => `int32 value ${change}`),
    ),
  );
});

it('lets a C++ tool keep the snapshots of such kernels too', async () => {
  const { stdout } = await hipxOnGpu(['run', await cppTool()], [program, 'waiting'], {
    env: { TOOL: 'keep' },
  });
  expect(stdout).toMatch(/kept 7\nkept 8\nkept 7\nok\n$/);
});

it('keeps what it has recorded when it is killed itself', async () => {
  const directory = join(scratchDir(), 'recording');
  const running = start(hipxCommand, onGpu(['record', '-o', directory], [program, 'hang']));
  await running.waitFor(/waiting/);
  process.kill(-(running.child.pid as number), 'SIGKILL');
  await running.finished;
  expect(await show(directory)).toMatch(/0 -> 5\)\n.*\nThe recording was cut short/);
  expect(await diff(directory, directory)).toMatchObject({ status: 2 });
});

it('stores the last of a burst of launches although nothing follows it', async () => {
  const directory = join(scratchDir(), 'recording');
  const running = start(hipxCommand, onGpu(['record', '-o', directory], [program, 'hang', 'burst']));
  await running.waitFor(/waiting/);
  await expect.poll(() => show(directory), { timeout: 20_000 }).toMatch(/495 -> 500\)/);
  process.kill(-(running.child.pid as number), 'SIGKILL');
  await running.finished;
});
