// Both readers of SPIR-V: the one that lists kernels for `hipx dump`, and libhipx_sdk's, which finds their arguments.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import { HipxError } from '../../../../sdk/ts/base/error.js';
import { packageRoot } from '../../../../sdk/ts/base/installation.js';
import { makeBundle } from '../../../../sdk/ts/formats/code/bundle.js';
import { extractCodeObjects, type StoredCodeObject } from '../../../../sdk/ts/formats/code/extract.js';
import { compileCached } from '../../../support/compile-cache.js';
import { scratchDir } from '../../../support/scratch.js';
import { hostObject } from './files.js';

/** By the compiler and with the flags that chipStar uses. */
function compileToSpirv(source: string): Buffer {
  const options = { cwd: scratchDir(), timeout: 60_000 };
  const flags = '-x hip -std=c++17 -O2 --offload=spirv64 --offload-device-only -nogpulib -nogpuinc'.split(
    ' ',
  );
  flags.push('-Xclang', '-no-opaque-pointers', '-emit-llvm', '-c', join(packageRoot, source), '-o', 'out.bc');
  execFileSync('clang++-15', flags, options);
  execFileSync('llvm-spirv-15', ['--spirv-max-version=1.1', 'out.bc', '-o', 'out.spv'], options);
  return readFileSync(join(options.cwd, 'out.spv'));
}

const module = compileToSpirv('test/programs/chipstar/signatures.hip');
const words = module.length / 4;

/** Small numbers are ids, counts and widths; large ones are lengths and sizes. */
const damaged: fc.Arbitrary<Buffer> = fc
  .tuple(
    fc.array(
      fc.tuple(
        fc.integer({ min: 1, max: words - 1 }),
        fc.oneof(fc.nat(200), fc.nat(2 ** 32 - 1), fc.constant(2 ** 32 - 1)),
      ),
      { maxLength: 6 },
    ),
    fc.oneof(
      { arbitrary: fc.constant(module.length), weight: 4 },
      fc.integer({ min: 4, max: module.length }),
    ),
  )
  .map(([changes, length]) => {
    const bytes = Buffer.from(module);
    for (const [word, value] of changes) bytes.writeUInt32LE(value, 4 * word);
    return bytes.subarray(0, length);
  });

describe('hipx dump', () => {
  const extract = (bytes: Uint8Array): StoredCodeObject[] => [...extractCodeObjects(bytes)];
  const bundleOf = (bytes: Uint8Array): Buffer => makeBundle([{ id: 'hip-spirv64----generic', bytes }]);

  it.each([
    ['by itself', (): Buffer => module],
    ['in a bundle', (): Buffer => bundleOf(module)],
    ['in an object file', (): Buffer => hostObject(bundleOf(module))],
  ])("finds a module %s, and lists its kernels but not chipStar's own", (_, file) => {
    const found = extract(file());
    expect(found).toMatchObject([{ target: 'spirv64', bytes: module }]);
    const names =
      'none scalars pointers structs vectors _Z5scaleIfEvPT_S0_ dynamicShared spilled withGlobals tooLarge';
    expect(found[0]?.kernels).toEqual(names.split(' ').map((mangledName) => ({ mangledName })));
  });

  it('names the place of damage', () => {
    expect(() => extract(module.subarray(0, 12))).toThrow('the SPIR-V header is cut off');
    expect(() => extract(module.subarray(0, 26))).toThrow(
      'at offset 20 (0x14): a SPIR-V instruction is cut off',
    );
    expect(() => extract(Buffer.from(module).fill(0, 20, 24))).toThrow('has a length of 0');
    expect(() => extract(bundleOf(module.subarray(4)))).toThrow('is no SPIR-V module');
  });

  it('either reads a damaged module or says where it is damaged', () => {
    const check = (bytes: Buffer): void => {
      try {
        expect(extract(bytes)).toMatchObject([{ target: 'spirv64' }]);
      } catch (error) {
        expect(error).toBeInstanceOf(HipxError);
        expect((error as Error).message).toMatch(/at offset \d+/);
      }
    };
    fc.assert(fc.property(damaged, check), { seed: 15, numRuns: 300 });
  });
});

describe('libhipx_sdk', async () => {
  const [source, ...flags] = ['test/programs/chipstar/read_spirv.cpp', '-fsanitize=address,undefined'];
  const object = await compileCached({
    compiler: 'g++',
    args: ['-std=c++17', '-Iruntime', ...flags, '-fno-sanitize-recover=all', '-c', source],
    name: 'unit.o',
    inputs: [join(packageRoot, source)],
    readsHeaders: true,
  });
  const reader = await compileCached({
    compiler: 'g++',
    args: [...flags, object],
    name: 'read_spirv',
    inputs: [object],
    readsHeaders: false,
  });

  /** For each module, its kernels as "name( offset+size *offset+size )", with a star for a pointer. */
  function read(modules: readonly Buffer[]): string[][] {
    const cwd = scratchDir(Object.fromEntries(modules.entries()));
    const output = execFileSync(reader, Object.keys(modules), { cwd, timeout: 60_000, encoding: 'utf8' });
    return output.split('\n', modules.length).map((line) => line.split(';').slice(0, -1));
  }

  it('finds the arguments that a launch passes, where an `extra` buffer has them', () => {
    expect(read([module])[0]).toEqual([
      'none( )',
      'scalars( 0+1 1+1 2+2 4+4 8+8 16+4 24+8 )',
      'pointers( *0+8 *8+8 )',
      'structs( 0+24 24+7 32+32 64+1 128+88 )',
      'vectors( 0+1 16+16 )',
      '_Z5scaleIfEvPT_S0_( *0+8 8+4 )',
      'dynamicShared( 0+4 )',
      'spilled( 0+4 2048+1600 *3648+8 )',
      'withGlobals( 0+4 )',
    ]);
  });

  it('keeps the arguments of a damaged module apart and within its limit', () => {
    const results = read(fc.sample(damaged, { seed: 15, numRuns: 400 }));
    for (const kernel of results.flat()) {
      let end = 0;
      for (const [, offset, size] of kernel.matchAll(/(\d+)\+(\d+)/g)) {
        expect(Number(offset)).toBeGreaterThanOrEqual(end);
        end = Number(offset) + Number(size);
      }
      expect(end).toBeLessThanOrEqual(2 ** 20);
    }
    // The damage must reach the types, and not only end the reading.
    expect(new Set(results.flat()).size).toBeGreaterThan(15);
    expect(results).toContainEqual([]);
  });
});
