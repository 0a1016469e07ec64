// The strict checks, which stop code that an interpreter would run well and hardware would not.
import { readFileSync } from 'node:fs';
import { beforeEach, describe, expect, it } from 'vitest';
import { acceptedShare, describeScan, scanKernels } from '../../../scan/scan.js';
import { compile, gpu, needsVirtualGpu, scratchDir, succeeded } from '../../../support/index.js';
import { assemble, type Kernel, runKernel } from './assembly.js';
import { pairsFromLlvm } from './hazard-pairs.js';
import { isMi300, isRdna, onlyOn } from './target.js';
import { DATA } from './wave-checks.js';

beforeEach((context) => {
  needsVirtualGpu(context);
});

function nops(count: number): string {
  return 's_nop 0\n'.repeat(count);
}

/** For each kernel, what the checks say of it. */
async function verdicts(kernels: readonly Kernel[]): Promise<string[]> {
  const codeObject = await assemble(Object.fromEntries(kernels.map((kernel, n) => [`k${n}`, kernel])));
  return (await scanKernels([codeObject], { rules: true })).map(({ refusals }) => refusals.join());
}

/** The code is refused with `says` where `gap` is left out, and allowed with it. */
type Rule = [title: string, before: string, gap: string, after: string, says: string];

const LOAD = 'global_load_dword v2, v1, s[10:11]';
const MFMA = 'v_mfma_f32_16x16x4f32';
const READ = 'is read before an s_waitcnt';

const RULES: Rule[] = [
  ['a vector load', LOAD, 's_waitcnt vmcnt(0)', 'v_mov_b32 v3, v2', `the result of \`${LOAD}\` ${READ}`],
  [
    'a part of a wide load',
    'global_load_dwordx4 v[4:7], v1, s[10:11]',
    's_waitcnt vmcnt(0)',
    'ds_write_b32 v1, v7',
    READ,
  ],
  ['a load that is overwritten', LOAD, 's_waitcnt vmcnt(0)', 'v_mov_b32 v2, 0', 'is overwritten before'],
  [
    'a load that another kind overwrites',
    LOAD,
    's_waitcnt vmcnt(0)',
    'ds_read_b32 v2, v1',
    'is overwritten before',
  ],
  ['the wrong counter', `${LOAD}\ns_waitcnt lgkmcnt(0)`, 's_waitcnt vmcnt(0)', 'v_mov_b32 v3, v2', READ],
  [
    'a count that is one too high',
    `${LOAD}\n${'global_store_dword v1, v0, s[10:11]\n'.repeat(20)}s_waitcnt vmcnt(21)`,
    's_waitcnt vmcnt(20)',
    'v_mov_b32 v3, v2',
    READ,
  ],
  [
    'LDS, which is read in order',
    'ds_read_b32 v2, v1\nds_read_b32 v3, v1\ns_waitcnt lgkmcnt(2)',
    's_waitcnt lgkmcnt(1)',
    'v_mov_b32 v4, v2',
    READ,
  ],
  [
    'LDS, which a scalar load may overtake',
    'ds_read_b32 v2, v1\ns_load_dword s20, s[10:11], 0\ns_waitcnt lgkmcnt(1)',
    's_waitcnt lgkmcnt(0)',
    'v_mov_b32 v4, v2',
    READ,
  ],
  [
    'scalar loads, which keep no order',
    's_load_dword s20, s[10:11], 0\ns_load_dword s21, s[10:11], 0\ns_waitcnt lgkmcnt(1)',
    's_waitcnt lgkmcnt(0)',
    's_mov_b32 s22, s20',
    READ,
  ],
  [
    'a branch past a wait',
    `${LOAD}\ns_cbranch_scc1 1f\ns_waitcnt 0\n1:`,
    's_waitcnt 0',
    'v_mov_b32 v3, v2',
    READ,
  ],
  [
    'a jump, unlike a conditional skip',
    `${MFMA} v[4:7], v3, v3, 0`,
    's_cbranch_scc1 1f\ns_nop 9',
    's_branch 1f\ns_nop 9\n1: v_mov_b32 v2, v4',
    'too few wait states',
  ],
  ['a permute', 'ds_bpermute_b32 v2, v1, v0', 's_waitcnt lgkmcnt(0)', 'v_mov_b32 v3, v2', READ],
  [
    'the upper half of a packed operand',
    'global_load_dword v3, v1, s[10:11]',
    's_waitcnt vmcnt(0)',
    'v_pk_add_f32 v[4:5], v[2:3], v[6:7]',
    READ,
  ],
  [
    'a branch on a VCC that is being loaded',
    's_load_dwordx2 vcc, s[10:11], 0',
    's_waitcnt lgkmcnt(0)',
    's_cbranch_vccz 0',
    READ,
  ],
  [
    'a matrix instruction, which holds up the next',
    `v_mov_b32 v2, 0`,
    `${MFMA} a[4:7], v3, v3, 0`,
    `${MFMA} a[0:3], v2, v2, 0`,
    '0 of 2',
  ],
  [
    'a multiplication, which takes four steps',
    `${MFMA} v[4:7], v3, v3, 0\ns_nop ${isMi300 ? 5 : 6}`,
    'v_mul_lo_u32 v2, v2, v2',
    'v_mov_b32 v2, v4',
    'too few wait states',
  ],
  ...onlyOn<Rule>(
    ['gfx90a'],
    [
      [
        'a double-precision matrix instruction between a result and its store',
        'v_mov_b32 v2, 0\nv_mfma_f64_4x4x4f64 v[4:5], v[6:7], v[6:7], 0',
        nops(1),
        'ds_write_b32 v1, v2',
        '1 of 2',
      ],
    ],
  ),
];

// RDNA's rules are in rdna/rules.test.ts.
describe.skipIf(isRdna)('the order of instructions', () => {
  it('is held against the rules for waits', async () => {
    const said = await verdicts(
      RULES.flatMap(([, before, gap, after]) =>
        ['', gap].map((between) => ({ code: [before, between, after].join('\n') })),
      ),
    );
    RULES.forEach(([title, , , , says], n) => {
      expect(said[2 * n], title).toContain(says);
      expect(said[2 * n + 1], title).toBe('');
    });
  });

  it("may be as it is in libraries that break LLVM's rules", async () => {
    const shipped = [
      'v_dot2_f32_f16 v2, v3, v4, v2\nv_mov_b32 v3, v2',
      `ds_read_b32 v2, v1\n${LOAD}\ns_waitcnt vmcnt(0)\nv_mov_b32 v3, v2`,
      'v_mfma_f64_16x16x4f64 v[2:9], v[10:11], v[10:11], 0\ns_barrier\ns_nop 12\nds_write_b32 v1, v2',
    ];
    expect(await verdicts(shipped.map((code) => ({ code })))).toEqual(['', '', '']);
  });

  it("needs as many wait states as LLVM's hazard recogniser inserts, and no more", async () => {
    // LLVM takes EXEC for an operand of vector memory instructions. AMD's manuals do not, nor does rocBLAS's assembly.
    // That assembly also selects by a comparison's mask at once.
    const pairs = (await pairsFromLlvm()).map((pair) =>
      (pair.earlier.startsWith('v_cmpx') && /^(global|buffer)_/.test(pair.later)) ||
      (pair.earlier.startsWith('v_cmp') && pair.later.startsWith('v_cndmask'))
        ? { ...pair, waitStates: 0 }
        : pair,
    );
    const hazards = pairs.filter(({ waitStates }) => waitStates > 0);
    expect(hazards.length).toBeGreaterThan(300);
    expect(pairs.length - hazards.length).toBeGreaterThan(300);
    const trials = [...pairs, ...hazards.map((pair) => ({ ...pair, waitStates: pair.waitStates - 1 }))];
    const descriptor = ['accum_offset 128'];
    const said = await verdicts(
      trials.map(({ earlier, waitStates, later }) => ({
        code: `${earlier}\n${nops(waitStates)}${later}`,
        descriptor,
      })),
    );
    const wrong = trials.flatMap(({ earlier, waitStates, later }, n) => {
      const isRight =
        n < pairs.length ? said[n] === '' : said[n]?.includes(`${waitStates} of ${waitStates + 1}`);
      return isRight ? [] : `${earlier}; ${waitStates} wait states; ${later}: ${said[n]}`;
    });
    expect(wrong).toEqual([]);
  });
});

describe.skipIf(isRdna)('a running kernel', () => {
  const SMALL = ['next_free_vgpr 24', 'accum_offset 8', 'next_free_sgpr 24', 'reserve_vcc 0'];
  /** `loop` runs twice, so its end comes before its start. */
  const twice = (loop: string): string =>
    `s_mov_b32 s20, 2\n1: ${loop}\ns_sub_u32 s20, s20, 1\ns_cmp_lg_u32 s20, 0\ns_cbranch_scc1 1b`;

  it.for<[string, string, string, string]>([
    [
      'a vector register beyond its count',
      'v_mov_b32 v8, 0',
      'v_mov_b32 v7, 0',
      "v8 is beyond the 8 vector registers of the kernel's descriptor: `v_mov_b32_e32 v8, 0` at +0x14 in kernel main",
    ],
    [
      'an accumulation register beyond its count',
      'ds_write_b128 v1, a[14:17]',
      'ds_write_b128 v1, a[12:15]',
      'a17 is beyond the 16 accumulation',
    ],
    [
      'a scalar register beyond its count',
      's_mov_b32 s0, s32',
      's_mov_b32 s0, s23',
      's32 is beyond the 32 scalar',
    ],
    [
      'an indexed register beyond its count',
      's_set_gpr_idx_on 6, gpr_idx(DST)\nv_mov_b32 v2, 0',
      's_set_gpr_idx_on 5, gpr_idx(DST)\nv_mov_b32 v2, 0',
      'register index out of range',
    ],
    [
      'a wait that a branch skips',
      `${LOAD}\ns_cbranch_execnz 1f\ns_waitcnt 0\n1: v_mov_b32 v3, v2`,
      `${LOAD}\ns_cbranch_execz 1f\ns_waitcnt 0\n1: v_mov_b32 v3, v2`,
      READ,
    ],
    [
      'a load from before a barrier',
      `${LOAD}\ns_barrier\nv_mov_b32 v3, v2`,
      `${LOAD}\ns_barrier\ns_waitcnt 0\nv_mov_b32 v3, v2`,
      READ,
    ],
    [
      'too few wait states since the round before',
      twice('global_store_dword v1, v0, s[10:11]\nv_readfirstlane_b32 s10, v4\ns_nop 0'),
      twice('global_store_dword v1, v0, s[10:11]\nv_readfirstlane_b32 s10, v4\ns_nop 1'),
      'too few wait states after `v_readfirstlane_b32 s10, v4`, 4 of 5: `global_store_dword',
    ],
  ])('is stopped by %s, unless HIPX_VGPU_CHECKS is 0', async ([, refused, allowed, says]) => {
    const kernel = (code: string): Kernel => ({
      code: `${DATA}\nv_mov_b32 v4, s10\n${code}`,
      descriptor: SMALL,
    });
    const codeObject = await assemble({ main: kernel(refused), allowed: kernel(allowed) });
    const { status, stderr } = await runKernel(codeObject, 'main', { lds: 1024 });
    expect(stderr.split('\n').find((line) => line.startsWith('hipx: '))).toContain(says);
    expect(status).not.toBe(0);
    succeeded(await runKernel(codeObject, 'allowed', { lds: 1024 }));
    succeeded(await runKernel(codeObject, 'main', { lds: 1024, env: { HIPX_VGPU_CHECKS: '0' } }));
  });
});

describe('a scan', () => {
  it('gives the share of kernels whose instructions are all known, and names the others', async () => {
    const unknown = 's_endpgm\nv_cubeid_f32 v0, v1, v2, v3';
    const careless = `${LOAD}\nv_mov_b32 v3, v2`;
    const codeObject = await assemble({
      a: { code: '' },
      b: { code: unknown },
      c: { code: careless },
      d: { code: unknown },
    });
    const folder = scratchDir({ 'deep/kernels.co': readFileSync(codeObject), 'notes.txt': 'no code' });
    const kernels = await scanKernels([folder]);
    expect(acceptedShare(kernels)).toBe(0.5);
    expect(describeScan(kernels)).toBe(
      '2 of 4 kernels pass (50%)\n      2  unknown instruction: `v_cubeid_f32 v0, v1, v2, v3` at +0x4 in b',
    );
    expect((await scanKernels([folder], { every: 2 })).map(({ name }) => name)).toEqual(['a', 'c']);
  });

  it("counts a function's instructions against the kernels beside it", async () => {
    const code = 's_endpgm\n.type helper,@function\nhelper: v_cubeid_f32 v0, v1, v2, v3';
    expect(acceptedShare(await scanKernels([await assemble({ a: { code }, b: { code: '' } })]))).toBe(0);
  });

  it("passes a compiled program, with the rules, and leaves out another GPU's code", async () => {
    const program = await compile('vgpu/shader/cooperation.hip', { optimize: 3 });
    expect(describeScan(await scanKernels([program], { rules: true }))).toMatch(
      /^(\d+) of \1 kernels pass \(100%\)$/,
    );
    expect(await scanKernels([program], { gfx: gpu.gfx === 'gfx90a' ? 'gfx942' : 'gfx90a' })).toEqual([]);
  });
});
