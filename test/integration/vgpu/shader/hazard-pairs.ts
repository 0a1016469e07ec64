// Pairs of instructions, with the wait states that LLVM's own hazard recogniser puts between them.
import { gpu, run, scratchFile, succeeded } from '../../../support/index.js';
import { onlyOn } from './target.js';

export interface Pair {
  earlier: string;
  later: string;
  waitStates: number;
}

const VALU = 'implicit $mode, implicit $exec';
const EXEC = 'implicit $exec';

/** The opcode, and the number of registers of D and of A. */
const MATRICES: [string, number, number][] = [
  ['F32_4X4X1F32', 4, 1],
  ['F32_16X16X4F32', 4, 1],
  ['F32_32X32X2F32', 16, 1],
  ['F32_4X4X4F16', 4, 2],
  ['F32_16X16X16F16', 4, 2],
  ['F32_32X32X8F16', 16, 2],
  ['F32_32X32X4F16', 32, 2],
  ['I32_16X16X4I8', 16, 1],
  ['F64_4X4X4F64', 2, 2],
  ['F64_16X16X4F64', 8, 2],
  ...onlyOn<[string, number, number]>(
    ['gfx942'],
    [
      ['F32_32X32X16_FP8_BF8', 16, 2],
      ['F32_16X16X8XF32', 4, 2],
    ],
  ),
];

/** With D, A and C from these registers on. */
function matrices(d: number, a: number, c: number): string[] {
  return MATRICES.map(([name, results, inputs]) => {
    const [D, A, C] = [`v${d}+${results}`, `v${a}+${inputs}`, `v${c}+${results}`];
    return `${D} = V_MFMA_${name}_vgprcd_e64 ${A}, v90+${inputs}, ${C}, 0, 0, 0, ${VALU}`;
  });
}

// In LLVM's machine IR, but that "v4+2" stands for two registers. Results go to v0 and s0, and C is read from v32.
const EARLIER = [
  ...matrices(0, 92, 32),
  `v0 = V_MOV_B32_e32 v92, ${EXEC}`,
  `v0 = V_RCP_F32_e32 v92, ${VALU}`,
  `v0 = V_DOT4C_I32_I8_e32 v92, v93, v0, ${EXEC}`,
  `v0 = V_MOV_B32_sdwa 0, v92, 0, 4, 0, 6, ${EXEC}`,
  `v0 = V_MOV_B32_sdwa 0, v92, 0, 6, 0, 5, ${EXEC}`,
  `v0 = V_ADD_I16_e64 8, v92, 0, v93, 0, 0, ${EXEC}`,
  `s0 = V_READFIRSTLANE_B32 v92, ${EXEC}`,
  `V_CMP_EQ_U32_e32 v92, v93, implicit-def $vcc, ${EXEC}`,
  `V_CMPX_EQ_U32_e32 v92, v93, implicit-def $vcc, implicit-def $exec, ${EXEC}`,
  `GLOBAL_STORE_DWORDX2 v92+2, v0+2, 0, 0, ${EXEC}`,
  `GLOBAL_STORE_DWORDX3 v92+2, v0+3, 0, 0, ${EXEC}`,
  `BUFFER_STORE_DWORDX4_OFFSET v0+4, s8+4, 0, 0, 0, 0, ${EXEC}`,
  `BUFFER_STORE_DWORDX4_OFFSET v0+4, s8+4, s12, 0, 0, 0, ${EXEC}`,
  'S_SETREG_B32 s12, 1, implicit-def $mode, implicit $mode',
  '$m0 = S_MOV_B32 0',
  's0 = S_MOV_B32 0',
];

const LATER = [
  ...matrices(0, 92, 0),
  ...matrices(96, 0, 96),
  ...matrices(96, 92, 2),
  `v94 = V_MOV_B32_e32 v0, ${EXEC}`,
  `v94 = V_MOV_B32_e32 s0, ${EXEC}`,
  `v0 = V_MOV_B32_e32 0, ${EXEC}`,
  `v32 = V_MOV_B32_e32 0, ${EXEC}`,
  `v94 = V_SQRT_F32_e32 v0, ${VALU}`,
  `v0 = V_DOT4C_I32_I8_e32 v92, v93, v0, ${EXEC}`,
  `v94 = V_DOT4C_I32_I8_e32 v0, v93, v94, ${EXEC}`,
  `v94 = V_MOV_B32_dpp v94, v0, 0, 15, 15, 0, ${EXEC}`,
  `v94 = V_CNDMASK_B32_e32 v92, v93, implicit $vcc, ${EXEC}`,
  `v94 = V_DIV_FMAS_F32_e64 0, v92, 0, v92, 0, v92, 0, 0, implicit $mode, implicit $vcc, ${EXEC}`,
  `v94+2 = V_FMA_F64_e64 0, v92+2, 0, v92+2, 0, v92+2, 0, 0, ${VALU}`,
  `s20 = V_READFIRSTLANE_B32 v0, ${EXEC}`,
  's20 = V_READLANE_B32 v92, s0',
  'v94 = V_WRITELANE_B32 s0, 0, v94',
  `v94 = GLOBAL_LOAD_DWORD_SADDR s0+2, v92, 0, 0, ${EXEC}`,
  `v0 = GLOBAL_LOAD_DWORD v92+2, 0, 0, ${EXEC}`,
  `GLOBAL_STORE_DWORD v92+2, v0, 0, 0, ${EXEC}`,
  `DS_WRITE_B32_gfx9 v92, v0, 0, 0, ${EXEC}`,
  `BUFFER_LOAD_DWORD_LDS_OFFSET s8+4, 0, 0, 0, 0, ${EXEC}, implicit $m0`,
  `S_SENDMSG 1, ${EXEC}, implicit $m0`,
  's20 = S_GETREG_B32 1, implicit $mode',
  's20 = S_GETREG_B32 2, implicit $mode',
  's20 = S_MOV_B32 s0',
];

export function spellRegisters(instruction: string): string {
  return instruction.replace(/\b([vs])(\d+)(?:\+(\d+))?/g, (_, file: string, first: string, count = '1') => {
    return `$${Array.from({ length: Number(count) }, (_unused, n) => `${file}gpr${Number(first) + n}`).join('_')}`;
  });
}

/** Every earlier instruction with every later one, as assembly. */
export async function pairsFromLlvm(): Promise<Pair[]> {
  const bodies = EARLIER.flatMap((earlier) =>
    LATER.map((later) => [earlier, later].map(spellRegisters).join('\n    ')),
  );
  const functions = bodies.map(
    (body, n) => `---\nname: pair${n}\nbody: |\n  bb.0:\n    ${body}\n    S_ENDPGM 0\n...\n`,
  );
  const options = [
    '-mtriple=amdgcn',
    `-mcpu=${gpu.gfx}`,
    '-mattr=-xnack',
    '-start-before=post-RA-hazard-rec',
    '-o',
    '-',
  ];
  const { stdout } = succeeded(
    await run('llc-19', [...options, scratchFile('pairs.mir', functions.join(''))]),
  );
  return [...stdout.matchAll(/^pair\d+:([^]*?)s_endpgm/gm)].map(([, body = '']) => {
    const [earlier = '', ...rest] = body.match(/(?<=^\t)[a-z].*/gm) ?? [];
    const later = rest.pop() ?? '';
    return { earlier, later, waitStates: rest.reduce((sum, nop) => sum + Number(nop.split(' ')[1]) + 1, 0) };
  });
}
