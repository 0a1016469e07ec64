import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

import { encode } from '@msgpack/msgpack';
import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';

import { extractCodeObjects } from '../../../../sdk/ts/formats/code/extract.js';
import { kpackEntries } from '../../../../sdk/ts/formats/code/kpack.js';
import { Region } from '../../../../sdk/ts/formats/code/region.js';
import { scratchDir, scratchFile } from '../../../support/scratch.js';
import { codeObject, survivesDamage } from './files.js';

type Contents = Record<string, Record<string, Uint8Array>>;
type Scheme = 'none' | 'zstd-per-kernel';

const SCHEMES: Scheme[] = ['none', 'zstd-per-kernel'];
const seeded = { seed: 11, numRuns: 200 };
const word = (value: number): Buffer => Buffer.from(Uint32Array.of(value).buffer);

function zstd(input: Uint8Array): Buffer {
  return execFileSync('zstd', ['-q', '--no-check', `--stream-size=${input.length}`], { input });
}

/** As ROCm's rocm_kpack writes one. `contents` are by library, then by target. */
function kpack(contents: Contents, scheme: Scheme, overrides: object = {}): Buffer {
  const START = 64;
  const codes: Uint8Array[] = [];
  const entry = (code: Uint8Array): object => ({
    type: 'hsaco',
    ordinal: codes.push(code) - 1,
    original_size: code.length,
  });
  const toc = Object.fromEntries(
    Object.entries(contents).map(([name, byTarget]) => [
      name,
      Object.fromEntries(Object.entries(byTarget).map(([target, code]) => [target, entry(code)])),
    ]),
  );
  const data = Buffer.concat(
    scheme === 'none'
      ? codes
      : [word(codes.length), ...codes.map(zstd).flatMap((frame) => [word(frame.length), frame])],
  );
  let end = START;
  const places =
    scheme === 'none'
      ? { blobs: codes.map(({ length }) => ({ offset: (end += length) - length, size: length })) }
      : { zstd_offset: START, zstd_size: data.length };
  const index = encode({ format_version: 1, toc, compression_scheme: scheme, ...places, ...overrides });
  const header = Buffer.concat([Buffer.from('KPAK'), word(1), word(START + data.length)], START);
  return Buffer.concat([header, data, index]);
}

/** A library whose code has been moved out. Its .hip_fatbin keeps what does not fill a page. */
function splitLibrary(...searchPaths: string[]): Buffer {
  const cwd = scratchDir({
    reference: encode({ kpack_search_paths: searchPaths, kernel_name: 'lib/libblas.so' }),
    'a.s': `.section .hip_fatbin,"a"\n.ascii "__CLANG_OFFLOAD_BUN"\n.section .rocm_kpack_ref,"a"\n.incbin "reference"\n.zero 7\n`,
  });
  execFileSync('clang-19', ['-c', 'a.s', '-o', 'out'], { cwd });
  return readFileSync(join(cwd, 'out'));
}

const gemm = codeObject('gfx942', 'gemm');
const axpy = codeObject('gfx942', 'axpy');
const gemmRdna = codeObject('gfx1100', 'gemm');
const fft = codeObject('gfx942', 'fft');
const cdna = {
  'lib/libblas.so#0': { gfx942: gemm },
  'lib/libblas.so.fft#0': { gfx942: fft },
  'lib/libblas.so#1': { gfx942: axpy },
};
const rdna = {
  'lib/libblas.so#0': { gfx1100: gemmRdna, amdgcnspirv: Buffer.from('\x03\x02\x23\x07 spirv') },
};

const found = (source: string | Uint8Array): string[] =>
  [...extractCodeObjects(source)].map(({ target, kernels }) => `${kernels[0]?.mangledName} ${target}`);

afterEach(() => {
  vi.unstubAllEnvs();
});

describe.for(SCHEMES)('an archive with the scheme %s', (scheme) => {
  const whole = kpack(cdna, scheme);

  it('gives the code of all its libraries', () => {
    expect(found(scratchFile('blas.kpack', whole))).toEqual(['gemm gfx942', 'fft gfx942', 'axpy gfx942']);
  });

  it('gives back whatever was put in', () => {
    // The sizes cross the bounds at which a zstd frame writes its size in another way.
    const bytes = fc
      .tuple(fc.constantFrom(1, 255, 256, 65_791, 65_792, 300_000), fc.uint8Array({ minLength: 1 }))
      .map(([size, pattern]) => Buffer.alloc(size, pattern));
    const contents = fc.dictionary(
      fc.stringMatching(/^lib\/\w+#\d$/),
      fc.dictionary(fc.constantFrom('gfx90a', 'gfx1201'), bytes),
      { maxKeys: 3 },
    );
    const roundTrip = (given: Contents): void => {
      const entries = [...kpackEntries(Region.ofBytes(kpack(given, scheme), 'archive'))];
      const read = entries.map(({ id, content }) => [id, content.peek(0, content.size).toString('hex')]);
      const written = Object.values(given).flatMap((byTarget) => Object.entries(byTarget));
      expect(read).toEqual(written.map(([id, code]) => [id, Buffer.from(code).toString('hex')]));
    };
    fc.assert(fc.property(contents, roundTrip), { ...seeded, numRuns: 20 });
  });

  it('is an error with an offset wherever it is cut off', () => {
    const cutAt = (length: number): void => {
      expect(() => found(whole.subarray(0, length))).toThrow(/^the code: at offset \d+ \(0x/);
    };
    const nearEnd = fc.nat(300).map((back) => whole.length - 1 - back);
    fc.assert(fc.property(fc.oneof(fc.nat(whole.length - 1), nearEnd), cutAt), seeded);
  });

  it('never gives an internal error, whichever bytes are damaged', () => {
    fc.assert(survivesDamage(whole, { head: 90, tail: 300 }, found), seeded);
  });
});

it('names a version or a compression that it does not know', () => {
  expect(() => found(kpack(cdna, 'none').fill(2, 4, 5))).toThrow('has version 2, and only 1 is known');
  expect(() => found(kpack(cdna, 'none', { compression_scheme: 'lz4' }))).toThrow('scheme "lz4" is unknown');
});

describe('a library whose code is in archives', () => {
  const library = splitLibrary('../.kpack/blas_@GFXARCH@.kpack');
  const archives = {
    '.kpack/blas_gfx942.kpack': kpack(cdna, 'zstd-per-kernel'),
    '.kpack/blas_gfx1100.kpack': kpack(rdna, 'none'),
    '.kpack/other_gfx942.kpack': 'not looked at',
  };

  it('gives its own code for every target, also through a link', () => {
    const link = join(scratchDir(), 'libblas.so');
    symlinkSync(join(scratchDir({ 'lib/libblas.so': library, ...archives }), 'lib/libblas.so'), link);
    expect(found(link)).toEqual(['gemm gfx1100', 'gemm gfx942', 'axpy gfx942']);
  });

  it("follows HIP's variables", () => {
    const path = join(
      scratchDir({ 'lib/libblas.so': library, '.kpack/blas_gfx942.kpack': kpack(cdna, 'none') }),
      'lib/libblas.so',
    );
    const elsewhere = scratchFile('elsewhere.kpack', kpack(rdna, 'none'));
    vi.stubEnv('ROCM_KPACK_PATH_PREFIX', elsewhere);
    expect(found(path)).toEqual(['gemm gfx1100', 'gemm gfx942', 'axpy gfx942']);
    vi.stubEnv('ROCM_KPACK_PATH', elsewhere);
    expect(found(path)).toEqual(['gemm gfx1100']);
  });

  it.for([
    [{}, 'keeps its GPU code in kpack archives, and none was found at ../.kpack/blas_@GFXARCH@.kpack'],
    [
      { '.kpack/blas_gfx942.kpack': kpack({ 'lib/libother.so#0': { gfx942: fft } }, 'none') },
      /lib\/libblas.so is not in .*blas_gfx942.kpack/,
    ],
    [{ '.kpack/blas_gfx942.kpack': 'text' }, /blas_gfx942.kpack: at offset 0 .* no kpack archive/],
  ] as const)('says why there is none (%#)', ([files, message]) => {
    expect(() => found(join(scratchDir({ 'lib/libblas.so': library, ...files }), 'lib/libblas.so'))).toThrow(
      message,
    );
  });
});
