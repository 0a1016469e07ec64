// The strict checks as RDNA3 has them: its counters, its registers, and the hazards that LLVM knows of.
import { beforeEach, describe, expect, it } from 'vitest';
import { scanKernels } from '../../../../scan/scan.js';
import { gpu, needsVirtualGpu, run, scratchFile, succeeded } from '../../../../support/index.js';
import { assemble, type Kernel, runKernel } from '../assembly.js';
import { spellRegisters } from '../hazard-pairs.js';
import { isRdna } from '../target.js';
import { Random } from '../values.js';
import { DATA } from '../wave-checks.js';

beforeEach((context) => {
  needsVirtualGpu(context);
  if (!isRdna) context.skip('they are the rules of gfx1100');
});

async function verdicts(codes: readonly string[], lanes: number): Promise<string[]> {
  const codeObject = await assemble(Object.fromEntries(codes.map((code, n) => [`k${n}`, { code }])), lanes);
  return (await scanKernels([codeObject], { rules: true })).map(({ refusals }) => refusals.join());
}

const EXEC = 'implicit $exec';
const FLOAT = `implicit $mode, ${EXEC}`;

/** In LLVM's machine IR. The registers are few, so that sequences meet hazards often. */
function candidates(lanes: number): string[] {
  const wide = lanes === 64;
  const [mask, exec, move] = wide ? ['s0+2', '$exec', 'S_MOV_B64'] : ['s0', '$exec_lo', 'S_MOV_B32'];
  const wmma = (d: number, a: number): string => {
    const sums = `v${d}+${wide ? 4 : 8}`;
    return `${sums} = V_WMMA_F32_16X16X16_F16_twoaddr_w${lanes} 8, v${a}+8, 8, v40+8, 8, ${sums}, 0, 0, ${EXEC}`;
  };
  return [
    `v0 = V_RCP_F32_e32 v9, ${FLOAT}`,
    `v1 = V_SQRT_F32_e32 v0, ${FLOAT}`,
    `v8 = V_EXP_F32_e32 v9, ${FLOAT}`,
    ...[0, 1, 8, 8, 8].map((d) => `v${d} = V_MOV_B32_e32 v9, ${EXEC}`),
    ...[8, 8].map((d) => `v${d} = V_ADD_F32_e32 v0, v1, ${FLOAT}`),
    ...[exec, exec].map((to) => `${to} = ${move} -1`),
    `v8 = V_MOV_B32_e32 s4, ${EXEC}`,
    `v8 = V_CNDMASK_B32_e64 0, v9, 0, v9, ${mask}, ${EXEC}`,
    `${mask} = ${move} 0\n    s6 = S_MOV_B32 s0`,
    `V_CMPX_EQ_U32_nosdst_e32 v9, v9, implicit-def $exec, ${EXEC}`,
    `v8 = V_PERMLANE16_B32_e64 0, v9, 0, 0, 0, 0, v8, 0, ${EXEC}`,
    `DS_WRITE_B32_gfx9 v9, v9, 0, 0, ${EXEC}`,
    'S_NOP 0',
    `BUFFER_GL0_INV ${EXEC}`,
    wmma(16, 24),
    wmma(24, 16),
  ];
}

/** Two results around a change of EXEC and then their use, at every distance that could matter. */
function aroundExec(lanes: number): string[] {
  const others = (count: number): string[] => Array<string>(count).fill(`v8 = V_MOV_B32_e32 v9, ${EXEC}`);
  return Array.from({ length: 4 * 4 * 7 }, (_, n) =>
    [
      `v0 = V_MOV_B32_e32 v9, ${EXEC}`,
      ...others(n % 4),
      lanes === 64 ? '$exec = S_MOV_B64 -1' : '$exec_lo = S_MOV_B32 -1',
      ...others((n >> 2) % 4),
      `v1 = V_MOV_B32_e32 v9, ${EXEC}`,
      ...others(n >> 4),
      `v8 = V_ADD_F32_e32 v0, v1, ${FLOAT}`,
    ]
      .map(spellRegisters)
      .join('\n    '),
  );
}

/** The same sequences as assembly, with and without what the hazard recogniser inserts. */
async function sequences(lanes: number): Promise<[string[], string[]]> {
  const random = new Random('hazards');
  const bodies = Array.from({ length: 800 }, () => {
    const some = Array.from({ length: 7 }, () => random.pick(candidates(lanes)));
    return Array.from({ length: 2 + random.below(9) }, () => spellRegisters(random.pick(some))).join(
      '\n    ',
    );
  });
  const functions = [...bodies, ...aroundExec(lanes)].map(
    (body, n) => `---\nname: f${n}\nbody: |\n  bb.0:\n    ${body}\n    S_ENDPGM 0\n...\n`,
  );
  const file = scratchFile('sequences.mir', functions.join(''));
  const lower = async (start: string): Promise<string[]> => {
    const options = [
      '-mtriple=amdgcn',
      `-mcpu=${gpu.gfx}`,
      `-mattr=+wavefrontsize${lanes}`,
      '-amdgpu-enable-delay-alu=0',
    ];
    const { stdout } = succeeded(
      await run('llc-19', [...options, `-start-${start}=post-RA-hazard-rec`, '-o', '-', file]),
    );
    return [...stdout.matchAll(/^f\d+:([^]*?)s_endpgm/gm)].map(
      ([, body = '']) => body.match(/(?<=^\t)[a-z].*/gm)?.join('\n') ?? '',
    );
  };
  return [await lower('before'), await lower('after')];
}

it.for([32, 64])(
  "a wave of %i is stopped exactly where LLVM's hazard recogniser inserts something",
  async (lanes) => {
    const [mended, raw] = await sequences(lanes);
    const said = await verdicts([...mended, ...raw], lanes);
    const wrong = raw.flatMap((code, n) => {
      const [ofMended, ofRaw] = [said[n], said[raw.length + n]];
      return ofMended === '' && (ofRaw === '') === (code === mended[n])
        ? []
        : `${mended[n]}\n${ofMended}; without: ${ofRaw}`;
    });
    expect(wrong.slice(0, 5)).toEqual([]);
    const kinds = [
      '`v_rcp',
      '`v_wmma',
      '`v_cmpx',
      ...(lanes === 64 ? ['EXEC has changed', 'used that mask'] : []),
    ];
    for (const kind of kinds)
      expect(said.filter((text) => text.includes(kind)).length, kind).toBeGreaterThan(2);
  },
);

const LOAD = 'global_load_b32 v2, v1, s[10:11]';
const USE = 'v_mov_b32 v3, v2';

it('a load is waited for by the counters that RDNA has', async () => {
  /** The code is refused without its middle part. */
  const rules: [string, string, string][] = [
    [LOAD, 's_waitcnt vmcnt(0)', USE],
    [`${LOAD}\ns_waitcnt_vscnt null, 0\ns_waitcnt_lgkmcnt null, 0`, 's_waitcnt_vmcnt null, 0', USE],
    [
      `${LOAD}\nglobal_store_b32 v1, v0, s[10:11]\nglobal_atomic_add_u32 v1, v0, s[10:11]\ns_waitcnt vmcnt(1)`,
      's_waitcnt vmcnt(0)',
      USE,
    ],
    [
      `${LOAD}\n${'global_load_b32 v4, v1, s[10:11]\n'.repeat(40)}s_waitcnt vmcnt(41)`,
      's_waitcnt vmcnt(40)',
      USE,
    ],
    [
      `ds_load_b32 v2, v1\n${'ds_store_b32 v1, v0\n'.repeat(40)}s_waitcnt lgkmcnt(41)`,
      's_waitcnt lgkmcnt(40)',
      USE,
    ],
    ['ds_load_b32 v2, v1\nflat_load_b32 v6, v[4:5]\ns_waitcnt lgkmcnt(2)', 's_waitcnt lgkmcnt(1)', USE],
    [
      'ds_load_u16_d16_hi v2, v1\nv_cvt_f32_f16 v3, v2\nds_store_b16 v1, v2',
      's_waitcnt 0',
      'ds_store_b16_d16_hi v1, v2',
    ],
    [
      's_sendmsg_rtn_b32 s20, sendmsg(MSG_RTN_GET_REALTIME)',
      's_waitcnt_lgkmcnt null, 0',
      's_mov_b32 s21, s20',
    ],
    [LOAD, 's_waitcnt vmcnt(0)', 'v_dual_mov_b32 v4, v1 :: v_dual_mov_b32 v3, v2'],
    [LOAD, 's_waitcnt vmcnt(0)', 'v_dual_mov_b32 v3, v1 :: v_dual_mov_b32 v2, v0'],
  ];
  const said = await verdicts(
    rules.flatMap(([before, wait, after]) => ['', wait].map((gap) => [before, gap, after].join('\n'))),
    32,
  );
  rules.forEach((rule, n) => {
    expect(said[2 * n], rule.join()).toContain('before an s_waitcnt');
    expect(said[2 * n + 1], rule.join()).toBe('');
  });
});

describe('a running kernel', () => {
  it.for<[string, number, string, string, string]>([
    [
      'a register beyond the blocks of 8 of a wave of 32',
      32,
      'v_mov_b32 v16, 0',
      'v_mov_b32 v15, s105',
      'v16 is beyond the 16 vector',
    ],
    [
      'a register beyond the blocks of 4 of a wave of 64',
      64,
      'v_mov_b32 v12, 0',
      'v_mov_b32 v11, s105',
      'v12 is beyond the 12 vector',
    ],
    [
      'a mask that is still being loaded',
      64,
      ...(['s21', 's22'].map((s) => `s_load_b32 ${s}, s[10:11], 0\nv_cndmask_b32 v2, 0, 1, s[20:21]`) as [
        string,
        string,
      ]),
      'is read before',
    ],
    [
      'a transcendental result that is used at once',
      32,
      'v_rcp_f32 v2, v0\nv_mul_f32 v3, v2, v2',
      'v_rcp_f32 v2, v0\ns_waitcnt_depctr 0xfff\nv_mul_f32 v3, v2, v2',
      'too soon after `v_rcp_f32_e32 v2, v0`',
    ],
    ['dual issue in a wave of 64', 64, '.long 0xca100101, 0x02020102', '', 'dual issue needs waves of 32'],
    [
      'an indexed register beyond its count',
      32,
      's_mov_b32 m0, 14\nv_movreld_b32 v2, v0',
      's_mov_b32 m0, 13\nv_movreld_b32 v2, v0',
      'register index out of range',
    ],
    ['its own halt', 32, 's_sethalt 1', 's_sethalt 0', 'the wave halted itself'],
  ])('is stopped by %s', async ([, lanes, refused, allowed, says]) => {
    const kernel = (code: string): Kernel => ({ code: `${DATA}\n${code}`, descriptor: ['next_free_vgpr 9'] });
    const codeObject = await assemble({ main: kernel(refused), allowed: kernel(allowed) }, lanes);
    const { status, stderr } = await runKernel(codeObject, 'main');
    expect(stderr.split('\n').find((line) => line.startsWith('hipx: '))).toContain(says);
    expect(status).not.toBe(0);
    succeeded(await runKernel(codeObject, 'allowed'));
  });
});
