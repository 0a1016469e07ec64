// Real code objects and bundles, made by LLVM's own tools, the variants that it no longer writes, and damage.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { deflateSync } from 'node:zlib';

import fc from 'fast-check';
import { HipxError } from '../../../../sdk/ts/base/error.js';
import { scratchDir } from '../../../support/scratch.js';

function made(files: Record<string, string | Uint8Array>, program: string, args: string[]): Buffer {
  const cwd = scratchDir(files);
  execFileSync(program, args, { cwd, timeout: 60_000 });
  return readFileSync(join(cwd, 'out'));
}

export function codeObject(gfx: string, kernel: string): Buffer {
  const source = `kernel void ${kernel}(global int* data) { local int tile[8]; tile[*data] = 1; *data = tile[3]; }`;
  const flags = ['--target=amdgcn-amd-amdhsa', `-mcpu=${gfx}`, '-nogpulib', '-cl-no-stdinc', '-O1'];
  return made({ 'k.cl': source }, 'clang-19', [...flags, 'k.cl', '-o', 'out']);
}

/** Without metadata. Its kernel has 256 bytes of LDS, 16 of scratch and 12 of arguments. */
export function assembled(gfx: string, kernel: string): Buffer {
  const source = `.globl ${kernel}
    .p2align 8
    .type ${kernel},@function
    ${kernel}: s_endpgm
    .rodata
    .p2align 6
    .amdhsa_kernel ${kernel}
      .amdhsa_group_segment_fixed_size 256
      .amdhsa_private_segment_fixed_size 16
      .amdhsa_kernarg_size 12
      .amdhsa_next_free_vgpr 4
      .amdhsa_next_free_sgpr 8
      ${/^gfx9(0a|4)/.test(gfx) ? '.amdhsa_accum_offset 4' : ''}
    .end_amdhsa_kernel`;
  const version = gfx.endsWith('generic') ? ['-mcode-object-version=6'] : [];
  const flags = ['--target=amdgcn-amd-amdhsa', `-mcpu=${gfx}`, '-w', ...version];
  return made({ 'k.s': source }, 'clang-19', [...flags, 'k.s', '-o', 'out']);
}

export function bundle(objects: Record<string, Uint8Array>, ...flags: string[]): Buffer {
  const targets = Object.keys(objects).map((gfx) => `hipv4-amdgcn-amd-amdhsa--${gfx}`);
  return made({ ...objects, host: '' }, 'clang-offload-bundler-19', [
    '--type=o',
    `--targets=host-x86_64-unknown-linux-gnu,${targets.join(',')}`,
    ...['host', ...Object.keys(objects)].map((name) => `--input=${name}`),
    '--output=out',
    ...flags,
  ]);
}

/** An object file of the host's, with these bytes where HIP keeps its bundles. */
export function hostObject(fatbin: Uint8Array): Buffer {
  const files = { fatbin, 'a.s': '.section .hip_fatbin,"a"\n.incbin "fatbin"\n' };
  return made(files, 'clang-19', ['-c', 'a.s', '-o', 'out']);
}

export function archive(members: Record<string, Uint8Array>): Buffer {
  return made(members, 'ar', ['rc', 'out', ...Object.keys(members)]);
}

/** `zstdStream` is the plain bundle, compressed; without it zlib is used. */
export function compressedAs(version: 1 | 2 | 3, plain: Buffer, zstdStream?: Buffer): Buffer {
  const stream = zstdStream ?? deflateSync(plain);
  const sizes = {
    1: Uint32Array.of(plain.length),
    2: Uint32Array.of(24 + stream.length, plain.length),
    3: BigUint64Array.of(BigInt(32 + stream.length), BigInt(plain.length)),
  }[version];
  const hash = createHash('md5').update(plain).digest().subarray(0, 8);
  const start = Buffer.concat([Buffer.from('CCOB'), Buffer.from([version, 0, zstdStream ? 1 : 0, 0])]);
  return Buffer.concat([start, Buffer.from(sizes.buffer), hash, stream]);
}

/** As a linker lays them out. */
export function endToEnd(...bundles: Buffer[]): Buffer {
  return Buffer.concat(bundles.flatMap((each) => [each, Buffer.alloc(4096 - (each.length % 4096))]));
}

/** With up to four bytes changed, mostly in its head and its tail, `read` succeeds or throws a HipxError. */
export function survivesDamage(
  whole: Buffer,
  { head, tail }: { head: number; tail: number },
  read: (bytes: Buffer) => unknown,
): fc.IProperty<[[number, number][]]> {
  const last = whole.length - 1;
  const place = fc.oneof(
    fc.nat(head),
    fc.nat(last),
    fc.nat(tail).map((back) => last - back),
  );
  return fc.property(fc.array(fc.tuple(place, fc.nat(255)), { minLength: 1, maxLength: 4 }), (changes) => {
    const damaged = Buffer.from(whole);
    for (const [at, value] of changes) damaged[at] = value;
    try {
      read(damaged);
    } catch (error) {
      if (!(error instanceof HipxError)) throw error;
    }
  });
}
