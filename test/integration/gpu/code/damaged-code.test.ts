import { readFileSync } from 'node:fs';

import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import { sectionsOf } from '../../../../sdk/ts/formats/code/elf.js';
import { Region } from '../../../../sdk/ts/formats/code/region.js';
import { compile, run, scratchDir, scratchFile, succeeded } from '../../../support/index.js';
import { printed, runApp, standIn, SUM, swapped, toolOf } from './support.js';

/** What the C++ tool says of each file. */
async function verdictsOn(files: readonly Buffer[]): Promise<string[]> {
  const tool = await compile('gpu/elf/load_damaged.cpp', { kind: 'library', link: ['hipx'], optimize: 0 });
  const env = { DAMAGED: scratchDir(Object.fromEntries(files.entries())) };
  const { stdout } = succeeded(await runApp(['run', tool], ['once'], { env }));
  return stdout.match(/(?<=^\d+ ).*/gm) ?? [];
}

function flipped(good: Buffer, at: number, bit: number): Buffer {
  const bytes = Buffer.from(good);
  bytes.writeUInt8(good.readUInt8(at) ^ (1 << bit), at);
  return bytes;
}

/** Anywhere in the file, but mostly in its tables. */
function damagesOf(good: Buffer): fc.Arbitrary<Buffer> {
  const sections = Number(good.readBigUInt64LE(40));
  const place = fc.oneof(
    fc.nat(64 + 56 * good.readUInt16LE(56) - 1),
    fc.integer({ min: sections - 700, max: good.length - 1 }),
    fc.nat(good.length - 1),
  );
  const stretch = fc.tuple(place, fc.integer({ min: 1, max: 300 }), fc.constantFrom(0, 0x7f, 0xff));
  return fc.oneof(
    { weight: 12, arbitrary: fc.tuple(place, fc.nat(7)).map(([at, bit]) => flipped(good, at, bit)) },
    {
      weight: 3,
      arbitrary: stretch.map(([at, count, value]) =>
        Buffer.from(good).fill(value, at, Math.min(at + count, good.length)),
      ),
    },
    { weight: 1, arbitrary: place.map((at) => good.subarray(0, at + 1)) },
  );
}

it.for([
  ['compiled', swapped],
  ['assembled', standIn],
] as const)("lets no damage to %s code crash ROCr's loader", async ([, file]) => {
  const good = readFileSync(await file());
  const numRuns = 400;
  const files = [good, ...fc.sample(damagesOf(good), { seed: 13, numRuns, unbiased: true })];
  const verdicts = await verdictsOn(files);
  expect(verdicts).toHaveLength(files.length);
  expect(verdicts[0]).toBe('taken');
  expect(verdicts.filter((each) => each.includes('is damaged')).length).toBeGreaterThan(numRuns / 5);
});

it('lets no flipped bit in the type or the link of a section crash it', async () => {
  const good = readFileSync(await swapped());
  const starts = Array.from(
    { length: good.readUInt16LE(60) },
    (_, index) => Number(good.readBigUInt64LE(40)) + 64 * index,
  );
  const files = starts.flatMap((start) =>
    [4, 5, 40].flatMap((at) => [0, 1, 3].map((bit) => flipped(good, start + at, bit))),
  );
  expect(await verdictsOn(files)).toHaveLength(files.length);
});

it('refuses code that has been zeroed', async () => {
  const bytes = readFileSync(await swapped());
  const text = sectionsOf(Region.ofBytes(bytes, 'code')).find(({ name }) => name === '.text');
  const code = text?.content().peek(0, 256) as Buffer;
  const at = bytes.indexOf(code);
  expect(await verdictsOn([bytes.fill(0, at, at + 256)])).toEqual([
    expect.stringContaining('has zeros in place'),
  ]);
});

describe('a segment that is larger than its file', () => {
  const MESSAGE = 'the code object is damaged: segment 1 lies outside the file';
  const damaged = async (): Promise<string> =>
    scratchFile('damaged.co', flipped(readFileSync(await swapped()), 64 + 56 + 35, 6));

  it('is refused under --replace-kernel', async () => {
    const { status, stderr } = await runApp(['run', `--replace-kernel=scale=${await damaged()}`], ['once']);
    expect(stderr).toContain(MESSAGE);
    expect(status).toBe(125);
  });

  it('is refused in a config', async () => {
    const rule = `[[kernel-replace]]\ncondition = { kernel-name = "_Z5scalePii" }\nreplace-name = "_Z5scalePii"`;
    const config = scratchFile('config.toml', `${rule}\nco-path = ${JSON.stringify(await damaged())}`);
    const { signal, stdout, stderr } = await runApp(['run', '--config', config], ['once']);
    expect(stdout + stderr).toContain(MESSAGE);
    expect(signal).toBeNull();
  });

  it('is refused by each TypeScript function, and the original runs', async () => {
    const tool = toolOf(`const file = process.env.CODE!;
      const attempt = (action: () => void) => { try { action(); } catch (error) { console.error(String(error)); } };
      hipx.onDeviceReady((device) => attempt(() => device.setTrapHandler(file, { name: 'scale' })));
      hipx.onCodeObject((code) => code.kernelsNamed('scale').forEach((kernel) => {
        attempt(() => kernel.replace(file));
        attempt(() => code.replace(file));
      }));
      hipx.onLaunch('scale', (launch) => attempt(() => launch.replace(file)));`);
    const { stdout, stderr } = await runApp(['run', tool], ['once'], { env: { CODE: await damaged() } });
    expect(stderr.split(MESSAGE)).toHaveLength(5);
    expect(stdout).toBe(printed(2 * SUM));
  });
});

it('takes code that has been stripped', async () => {
  const file = scratchFile('stripped.co', readFileSync(await swapped()));
  succeeded(await run('llvm-strip-19', [file]));
  expect(await verdictsOn([readFileSync(file)])).toEqual(['taken']);
});
