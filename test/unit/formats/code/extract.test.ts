import { randomFillSync } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';

import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import { crcText } from '../../../../sdk/ts/base/crc-text.js';
import { DumpFolder } from '../../../../sdk/ts/tools/dump/dump-folder.js';
import { makeBundle } from '../../../../sdk/ts/formats/code/bundle.js';
import { extractCodeObjects, type StoredCodeObject } from '../../../../sdk/ts/formats/code/extract.js';
import type { RunResult } from '../../../support/process.js';
import { scratchDir, scratchFile } from '../../../support/scratch.js';
import { hipx } from '../../without-rocm.js';
import { archive, bundle, codeObject, compressedAs, endToEnd, hostObject, survivesDamage } from './files.js';

const first = codeObject('gfx90a', 'first');
const second = codeObject('gfx1100', 'second');
const plain = bundle({ gfx90a: first, gfx1100: second });
const compressed = bundle({ gfx90a: first, gfx1100: second }, '--compress');
const zstdStream = compressed.subarray(24);

const extract = (source: string | Uint8Array): StoredCodeObject[] => [...extractCodeObjects(source)];
const checksums = (source: string | Uint8Array): number[] => extract(source).map((each) => each.crc32);
const BOTH = [crc32(first), crc32(second)];

describe('code objects are found', () => {
  it('with their targets and kernels', () => {
    expect(extract(plain)).toMatchObject([
      { target: 'gfx90a', bytes: first, kernels: [{ mangledName: 'first', staticLds: 32 }] },
      { target: 'gfx1100', bytes: second, kernels: [{ mangledName: 'second' }] },
    ]);
  });

  it("by their ELF headers, whatever their entries' ids", () => {
    const entries = [
      { id: 'host-x86_64-unknown-linux-gnu', bytes: hostObject(first) },
      { id: 'hipv4-amdgpu9.0a-amd-amdhsa--gfx90a', bytes: first },
      { id: 'hip-spirv64-amd-amdhsa--amdgcnspirv', bytes: Buffer.from('\x03\x02\x23\x07') },
      { id: 'unheard-of', bytes: second },
    ];
    expect(extract(makeBundle(entries)).map(({ target }) => target)).toEqual(['gfx90a', 'gfx1100']);
    const damaged = makeBundle([{ id: 'hipv4-amdgpu11-amd-amdhsa-unknown', bytes: second.subarray(1) }]);
    expect(() => extract(damaged)).toThrow('is no GPU ELF file');
  });

  it('in a bare code object', () => {
    expect(checksums(scratchFile('bare', first))).toEqual([crc32(first)]);
  });

  it.each([
    ["clang's own", compressed],
    ['version 1 with zlib', compressedAs(1, plain)],
    ['version 1 with zstd', compressedAs(1, plain, zstdStream)],
    ['version 2 with zlib', compressedAs(2, plain)],
    ['version 3 with zstd', compressedAs(3, plain, zstdStream)],
  ])('in compressed bundles that have others after them: %s', (_, packed) => {
    expect(packed.toString('latin1', 0, 4)).toBe('CCOB');
    const library = hostObject(Buffer.concat([packed, endToEnd(packed, plain)]));
    expect(checksums(scratchFile('library', library))).toEqual([...BOTH, ...BOTH, ...BOTH]);
  });

  it('in a static library', () => {
    const members = {
      'odd.txt': Buffer.from('odd'),
      'a-rather-long-name.o': hostObject(plain),
      'b.o': hostObject(compressed),
    };
    expect(checksums(archive(members))).toEqual([...BOTH, ...BOTH]);
  });

  it('in a bundle that refers back by more than 32 MiB', () => {
    const noise = randomFillSync(Buffer.alloc(2 ** 16));
    const large = Buffer.concat([first, noise, Buffer.alloc(70 * 2 ** 20), noise]);
    const packed = bundle({ gfx90a: large }, '--compress');
    expect(packed.length).toBeLessThan(1.5 * noise.length);
    expect(checksums(packed)).toEqual([crc32(large)]);
  });
});

describe('damage', () => {
  const seeded = { seed: 5, numRuns: 300 };

  it.each([
    ['a plain bundle', plain],
    ['a compressed bundle', compressed],
    ['a version 1 bundle', compressedAs(1, plain, zstdStream)],
    ['a library', hostObject(plain)],
    ['a code object', first],
  ])('is an error with an offset wherever %s is cut off', (_, whole) => {
    const cutAt = (length: number): void => {
      expect(() => extract(whole.subarray(0, length))).toThrow(/^the code: at offset \d+ \(0x/);
    };
    fc.assert(fc.property(fc.nat(whole.length - 1), cutAt), seeded);
  });

  it.each([
    ['a library', hostObject(endToEnd(plain, compressedAs(1, plain)))],
    ['a code object', first],
    ['a compressed bundle', compressed],
  ])('to any bytes of %s is never an internal error', (_, whole) => {
    fc.assert(survivesDamage(whole, { head: 200, tail: 600 }, extract), seeded);
  });

  it('to compressed data is noticed by its checksum', () => {
    const other = Buffer.from(plain).fill(1, plain.length - 2000, plain.length - 1999);
    expect(() => extract(compressedAs(2, other, zstdStream))).toThrow(/offset 0 .*checksum does not match/);
  });

  it('that claims a huge size is refused unread', () => {
    const huge = compressedAs(3, plain, zstdStream);
    huge.writeBigUInt64LE(1n << 40n, 16);
    expect(() => extract(huge)).toThrow(/unpacks to 1099511627776 bytes/);
  });
});

describe('a dump', () => {
  const files = (folder: string): string[] =>
    (
      JSON.parse(readFileSync(join(folder, 'index.json'), 'utf8')) as { codeObjects: { file: string }[] }
    ).codeObjects.map(({ file }) => file);
  const NAMES = BOTH.map((crc) => `${crcText(crc)}.co`);

  const dump = (folder: string, ...args: string[]): Promise<RunResult> => hipx('dump', '-o', folder, ...args);

  it("is named by zlib's CRC-32", () => {
    expect(['CODE OBJECT', 'CODE OBJ', ''].map((text) => crcText(crc32(text)))).toEqual([
      '8fb5f8f8',
      'fb1b607e',
      '00000000',
    ]);
  });

  it('needs no ROCm, and adds to an earlier one', async () => {
    const folder = scratchDir();
    await dump(folder, scratchFile('a', second));
    const result = await dump(folder, scratchFile('b', bundle({ gfx90a: first }, '--compress')));
    expect(result).toMatchObject({
      status: 0,
      stdout: `${folder}/${NAMES[0]}  gfx90a  1 kernel\n`,
      stderr: '',
    });
    expect(files(folder)).toEqual([NAMES[1], NAMES[0]]);
    expect(readdirSync(folder).sort()).toEqual([...NAMES, 'index.json'].sort());
  });

  it('keeps what comes before the damage, and names its offset in the file', async () => {
    const folder = scratchDir();
    const good = endToEnd(plain);
    const result = await dump(folder, scratchFile('cut', Buffer.concat([good, compressed.subarray(0, 100)])));
    expect(result.status).toBe(125);
    expect(result.stderr).toMatch(new RegExp(`^hipx: .*cut: at offset ${good.length} .*is cut off`));
    expect(files(folder)).toEqual(NAMES);
  });

  it('takes the targets that --target names, and says which there are if none fits', async () => {
    const strict = codeObject('gfx90a:xnack+', 'strict');
    const entries = [first, second, strict].map((bytes, index) => ({ id: `entry${index}`, bytes }));
    const file = scratchFile('library', makeBundle(entries));
    const targets = async (...options: string[]): Promise<unknown> =>
      (await dump(scratchDir(), ...options, file)).stdout.match(/(?<= {2})gfx\S+/g);
    expect(await targets('--target', 'gfx90a')).toEqual(['gfx90a', 'gfx90a:xnack+']);
    expect(await targets('--target', 'gfx90a:xnack-,gfx942', '--target', 'gfx1100')).toEqual([
      'gfx90a',
      'gfx1100',
    ]);
    expect(await dump(scratchDir(), '--target', 'gfx90', file)).toMatchObject({
      status: 125,
      stderr: `hipx: ${file} holds no GPU code for gfx90, only for gfx1100, gfx90a, gfx90a:xnack+\n`,
    });
    expect(await dump(scratchDir(), '--target', 'gfx942,gfx1100', file)).toMatchObject({
      status: 0,
      stderr: `hipx: ${file} holds no GPU code for gfx942, only for gfx1100, gfx90a, gfx90a:xnack+\n`,
    });
    expect((await dump(scratchDir(), '--target', 'MI300', file)).stderr).toContain('"MI300" is no target');
  });

  it('writes nothing into its index that could drive a terminal', async () => {
    const folder = scratchDir();
    const dumped = new DumpFolder(folder);
    const mangledName = 'a\x9b2J\u202eb';
    for (const each of extract(first)) dumped.save({ ...each, kernels: [{ mangledName }] });
    await dumped.writeIndex();
    const text = readFileSync(join(folder, 'index.json'), 'utf8');
    expect(text).toMatch(/^[\n -~]*$/);
    expect(JSON.parse(text)).toMatchObject({ codeObjects: [{ kernels: [{ mangledName }] }] });
  });

  it('says when a file has no GPU code', async () => {
    const folder = join(scratchDir(), 'new');
    expect((await dump(folder, '/bin/sh')).stderr).toContain('/bin/sh holds no GPU code');
    expect(existsSync(folder)).toBe(false);
  });

  it("indexes what ranks save side by side, in files that are the user's alone", async () => {
    const folder = join(scratchDir(), 'new');
    const ranks = [1, 2, 3, 4].map((rank) => {
      const dumped = new DumpFolder(folder);
      for (const each of extract(plain).slice(0, 1)) dumped.save({ ...each, crc32: rank });
      return dumped;
    });
    await Promise.all(ranks.map((dumped) => dumped.writeIndex()));
    const saved = [1, 2, 3, 4].map((rank) => `${crcText(rank)}.co`);
    expect(files(folder).sort()).toEqual(saved);
    expect(readdirSync(folder).sort()).toEqual([...saved, 'index.json']);
    expect(['.', ...readdirSync(folder)].filter((name) => statSync(join(folder, name)).mode & 0o077)).toEqual(
      [],
    );
  });

  it('loses neither of two code objects with one CRC, nor an index.json of the user', async () => {
    const folder = scratchDir();
    const dumped = new DumpFolder(folder);
    for (const each of [...extract(plain), ...extract(plain)]) dumped.save({ ...each, crc32: 1 });
    await dumped.writeIndex();
    expect(files(folder)).toEqual(['00000001.co', '00000001-2.co']);
    writeFileSync(join(folder, 'index.json'), '{ "mine": true }');
    expect(() => new DumpFolder(folder)).toThrow(/would be overwritten/);
  });
});
