// The sequences that clang emits for a division, which must give the correctly rounded quotient.
import { FORMATS } from '../floats.js';
import { ALL_LANES, type Case, type Machine } from '../machine.js';
import type { Random } from '../values.js';
import { real, register, repeat, vector } from './operation.js';

function division(kind: 'f32' | 'f64'): Case {
  const format = FORMATS[kind];
  const [result, n, d, scaledD, scaledN, r, e, q] = [0, 2, 4, 20, 22, 24, 26, 28].map((index) =>
    register('v', index, format.bits),
  );
  const refineReciprocal = `v_fma_${kind} ${e}, -${scaledD}, ${r}, 1.0\nv_fma_${kind} ${r}, ${e}, ${r}, ${r}`;
  const residual = `v_fma_${kind} ${e}, -${scaledD}, ${q}, ${scaledN}`;
  const before = `
    s_mov_b64 s[42:43], vcc
    v_div_scale_${kind} ${scaledD}, s[40:41], ${d}, ${d}, ${n}
    v_div_scale_${kind} ${scaledN}, vcc, ${n}, ${d}, ${n}
    v_rcp_${kind} ${r}, ${scaledD}
    s_nop 0
    ${refineReciprocal}
    ${kind === 'f64' ? refineReciprocal : ''}
    v_mul_${kind} ${q}, ${scaledN}, ${r}
    ${kind === 'f32' ? `${residual}\nv_fma_f32 ${q}, ${e}, ${r}, ${q}` : ''}
    ${residual}
    v_div_fmas_${kind} ${q}, ${e}, ${r}, ${q}
    s_mov_b64 vcc, s[42:43]`;
  const options = { before, operands: `${result}, ${q}, ${d}, ${n}`, rounds: 600 };
  const plain = vector(
    `v_div_fixup_${kind}`,
    repeat(kind, 2),
    real(kind, (a, b) => a / b),
    options,
  );
  return {
    ...plain,
    covers: ['scale', 'fmas', 'fixup'].map((step) => `v_div_${step}_${kind}`),
    prepare(machine: Machine, random: Random, round: number): void {
      plain.prepare?.(machine, random, round);
      if (round % 4 !== 0) return;
      // Quotients that are denormal, or about to overflow.
      for (const lane of ALL_LANES) {
        const quotient = random.pick([
          random.bits(1 + random.below(format.fractionBits)),
          format.infinity - 1n,
        ]);
        const numerator = format.value(quotient) * format.value(machine.v(4, lane, format.bits));
        machine.setV(2, lane, format.round(numerator) ^ random.bits(2), format.bits);
      }
    },
  };
}

function halfDivision(name: string, half?: 0): Case {
  const before = `
    v_cvt_f32_f16 v20, v2
    v_cvt_f32_f16 v21, v4
    v_rcp_f32 v21, v21
    s_nop 0
    v_mul_f32 v20, v20, v21
    v_cvt_f16_f32 v20, v20`;
  return vector(
    name,
    repeat('f16', 2),
    real('f16', (a, b) => a / b),
    { before, operands: 'v0, v20, v4, v2', half, ulps: 1 },
  );
}

export const divisionCases: Case[] = [
  division('f32'),
  division('f64'),
  halfDivision('v_div_fixup_f16', 0),
  halfDivision('v_div_fixup_legacy_f16'),
];
