import { beforeAll, describe, expect, it } from 'vitest';

import { compile, gpu, skipBefore } from '../../../support/index.js';
import { diff, MATCH, record, recorded, show } from './recordings.js';

let program: string;

beforeAll(async () => {
  program = await compile('tools/record/graphs.hip');
});

/** What its graphs did, in order. */
async function workIn(directory: string): Promise<string[]> {
  return (await show(directory)).match(/^.*(?=, in a graph)|(?<=^ {2})left out.*/gm) ?? [];
}

describe('a captured graph', () => {
  let good: string;
  beforeAll(async () => {
    good = await recorded([program, 'captured']);
  });

  it('has its copies and fills among its kernels, at each launch', async () => {
    const work = await workIn(good);
    expect(work.slice(4)).toEqual([
      'Fill #1 (32 bytes with 0x00) of allocation #0',
      'Copy #2 (host to device, 8 bytes) from allocation #1 to allocation #0',
      'Kernel #1 (add) grid 1x1x1, block 4x1x1, shared 0, device 0',
      'Copy #3 (device to host, 8 bytes) from allocation #0 + 4 to host memory',
    ]);
    expect(await diff(good, await recorded([program, 'captured']))).toMatchObject(MATCH);
  });

  it.each([
    ['offset', 'Copy #1 (device to host, 8 bytes): Source differs (offset 4 vs offset 8), 1 int32 value'],
    ['input', 'Copy #0 (host to device, 8 bytes): 1 int32 value differs (first: idx 1: 2 vs 9)'],
    ['fill', 'Fill #1 (4 bytes with 0x00) is only in B'],
  ])('differs by its %s', async (fault, cause) => {
    expect(await diff(good, await recorded([program, 'captured', fault]))).toMatchObject({
      status: 1,
      headline: expect.stringContaining(`First divergence: ${cause}`) as unknown,
    });
  });
});

it("lacks nothing where only a kernel's snapshot has a copy's data", async () => {
  const directory = await recorded([program, 'in-place']);
  expect((await workIn(directory))[1]).toBe('left out: its graph went on to write both its ends');
  expect(await diff(directory, directory)).toMatchObject(MATCH);
});

it('records nodes that were added one by one, and their data, with no kernel', async () => {
  const good = await recorded([program, 'built']);
  expect(await workIn(good)).toEqual([
    'Fill #0 (32 bytes with 0x00000007) of allocation #0',
    'Copy #0 (host to device, 4 bytes) from host memory to allocation #1 + 8',
    'Copy #1 (device to device, 4 bytes) from allocation #1 + 8 to allocation #0 + 20',
    'Copy #2 (device to host, 8 bytes) from allocation #0 + 4 to host memory',
  ]);
  const { stdout } = await diff(good, await recorded([program, 'built', 'input']));
  expect(stdout).toContain('Copy #2 (device to host, 8 bytes)\n  1 diffs (first: idx 4: 5 vs 9)');
});

it('follows clones, changed nodes and updates', async () => {
  expect(await workIn(await recorded([program, 'changed']))).toEqual([
    'Fill #0 (32 bytes with 0x00000001) of allocation #0',
    'Copy #0 (device to host, 4 bytes) from allocation #0 to host memory',
    'Fill #1 (32 bytes with 0x00000002) of allocation #0',
    'Copy #1 (device to host, 4 bytes) from allocation #0 + 4 to host memory',
    'Fill #2 (32 bytes with 0x00000001) of allocation #0',
    'Copy #2 (device to host, 4 bytes) from allocation #0 to host memory',
  ]);
});

it("follows the general and the driver's functions, and disabled nodes", async (context) => {
  skipBefore(context, '7.0', 'HIP lacks some of them');
  expect(await workIn(await recorded([program, 'newer']))).toEqual([
    'Fill #0 (32 bytes with 0x00000004) of allocation #0',
    'Copy #0 (device to host, 8 bytes) from allocation #0 + 4 to host memory',
    'Copy #1 (device to host, 8 bytes) from allocation #0 + 4 to host memory',
  ]);
});

it('shows a node that it cannot describe as left out', async (context) => {
  context.skip(gpu.gfx === 'gfx942', 'gfx942: HIP has no arrays there');
  const reason = 'hipx cannot describe this node of a graph';
  // The virtual GPU cannot write an array, so there the program ends in the graph.
  const { directory, stderr } = await record([program, 'array']);
  expect(stderr).toContain(`left out the memory of 1 operation: ${reason}`);
  expect(await workIn(directory)).toEqual(['Copy #0', `left out: ${reason}`]);
  expect(await diff(directory, directory)).toMatchObject({
    status: 2,
    stdout: expect.stringContaining(`Left out (${reason}): memory of Copy #0`) as unknown,
  });
});
