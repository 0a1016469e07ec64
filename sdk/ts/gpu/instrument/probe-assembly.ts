// Turns what the compiler made of a probe into code that can run in any window of registers. Each entry is assembled with
// its windows in several places, and the differences between the words show where the registers' numbers are.
import { HipxError } from '../../base/error.js';
import { type Shape, SHAPES } from '../../formats/code/isa/accesses.js';
import type { Isa } from '../../formats/code/isa/targets.js';
import { roundUp } from '../../formats/code/kernel/descriptor.js';
import {
  MAX_WINDOW,
  type ProbeEntry,
  SCALAR,
  SCALAR_STEP,
  VECTOR,
  VECTOR_STEP,
} from '../../formats/code/rewrite/plan.js';

const PARAMETER_KINDS = ['access', 'stored', 'channel', 'integer', 'float', 'pointer'] as const;
/** How many inputs each shape has for its access, as in sdk/probe/entries.hpp. */
const ACCESS_INPUTS = [0, 4, 5, 4, 5, 3, 3, 4, 4, 8, 9];

export interface ProbeParameter {
  readonly kind: (typeof PARAMETER_KINDS)[number];
  readonly words: number;
  /** It is a reference that is not const. */
  readonly isWritten: boolean;
}

export interface CompiledProbe {
  readonly parameters: readonly ProbeParameter[];
  readonly returnsVerdict: boolean;
  readonly hasBarriers: boolean;
  /** Either "none" alone, or all the others. */
  readonly entries: Partial<Record<Shape, ProbeEntry>>;
}

interface Body {
  readonly shape: Shape;
  readonly code: string;
  readonly vectors: number;
  readonly scalars: number;
  readonly firstOutput: number;
}

const REGISTER = /\b([vs])(?:(\d+)\b|\[(\d+):(\d+)\])/g;
const ENTRY_MARK = '; hipx_entry';
const MAX_INPUTS = 32;
const ONLY_FOR_KERNELS =
  /^\s*(s_sendmsg sendmsg\(MSG_DEALLOC_VGPRS\)|\.p2align.*|s_set_inst_prefetch_distance.*)$/gm;
const OUTPUT = /HIPX_OUTPUT\((\w+)\)/g;
const WAITS_FOR_RESULT = /^\s*(\w*(load|read[^lf]|_rtn|permute|swizzle|time)\w*|.*\b(glc|sc0)\b)/m;

const FORBIDDEN: readonly [RegExp, string][] = [
  [
    /\.amdhsa_private_segment_fixed_size [1-9]|\.amdhsa_uses_dynamic_stack 1/,
    'a stack, as for an array that is indexed at run time',
  ],
  [/\.amdhsa_group_segment_fixed_size [1-9]/, '__shared__ variables'],
  [/^\s*s_swappc_b64/m, 'calls that are not inlined, as of printf or a function that it does not define'],
  [/^\s*s_getpc_b64/m, 'variables or tables of its own; pass it a pointer instead'],
  [/^\s*[sv]_.*\b(m0|a\d+|a\[)/m, 'M0 or accumulation registers'],
];

function renumbered(code: string, number: (file: string, register: number) => number): string {
  return code.replace(REGISTER, (_, file: string, only?: string, first?: string, last?: string) =>
    only
      ? `${file}${number(file, Number(only))}`
      : `${file}[${number(file, Number(first))}:${number(file, Number(last))}]`,
  );
}

function registersUsed(code: string, inputs: number): { v: number; s: number } {
  const used = { v: inputs, s: 0 };
  for (const [, file, only, , last = only] of code.matchAll(REGISTER))
    used[file as 'v' | 's'] = Math.max(used[file as 'v' | 's'], Number(last) + 1);
  return used;
}

function bodyOf(shape: Shape, text: string, inputs: number): Body {
  const needs = FORBIDDEN.find(([pattern]) => pattern.test(text.replace(/;.*/g, '')))?.[1];
  if (needs) throw new HipxError(`a probe cannot have ${needs}`);
  const [early = '', rest = ''] = text
    .slice(text.indexOf('\n'), text.search(/^\s*\.section/m))
    .split(ENTRY_MARK)
    .map((part) => part.replace(/;.*/g, '').replace(ONLY_FOR_KERNELS, ''));
  // The compiler takes the inputs to appear at the mark, so what it has moved before that may use their registers.
  const unused = roundUp(registersUsed(early + rest, inputs).v, 4);
  const code =
    renumbered(early, (file, register) => register + (file === 'v' && register < MAX_INPUTS ? unused : 0)) +
    rest;
  const used = registersUsed(code, inputs);
  const outputs = Math.max(0, ...[...code.matchAll(OUTPUT)].map(([, index]) => Number(index) + 1));
  const firstOutput = VECTOR.OWN + used.v;
  const body = {
    shape,
    code,
    firstOutput,
    vectors: roundUp(firstOutput + outputs, VECTOR_STEP),
    scalars: SCALAR.OWN + used.s,
  };
  if (body.vectors <= MAX_WINDOW.vectors && body.scalars <= MAX_WINDOW.scalars) return body;
  throw new HipxError(
    `a probe can have ${MAX_WINDOW.vectors - VECTOR.OWN} vector and ${MAX_WINDOW.scalars - SCALAR.OWN} scalar registers, and this one needs ${used.v + outputs} and ${used.s}`,
  );
}

function placed(
  isa: Isa,
  { code, firstOutput }: Body,
  vector: number,
  scalar: number,
  label: string,
): string {
  const pair = (first: number): string => `s[${scalar + first}:${scalar + first + 1}]`;
  const settle = isa.isRdna ? 's_waitcnt_depctr 0' : 's_nop 4';
  const scc = `s${scalar + SCALAR.TEMPORARY}`;
  const ifVcc = (lines: string): string => (/\bvcc|v_div_fmas|v_dual_cndmask/.test(code) ? lines : '');
  let moved = renumbered(
    code,
    (file, register) => register + (file === 'v' ? vector + VECTOR.OWN : scalar + SCALAR.OWN),
  )
    .replace(OUTPUT, (_, index: string) => `v${vector + firstOutput + Number(index)}`)
    .replace(/HIPX_(STATE|THREAD)/g, (_, name: 'STATE' | 'THREAD') => `v${vector + VECTOR[name]}`)
    .replaceAll('HIPX_SETTLE', settle)
    .replaceAll('.LBB', `${label}_`)
    .replace(/s_endpgm\s*$/, '')
    .replaceAll('s_endpgm', `s_branch ${label}_end`);
  // On RDNA the short forms of 16-bit instructions reach only 128 registers.
  if (isa.isRdna) moved = moved.replace(/\b(v_\w*16\w*)_e32\b/g, '$1_e64');
  return `
    .long (${label}_after - ${label}) / 4
    ${label}:
    s_cbranch_execz ${label}_return
    ${ifVcc(`s_waitcnt lgkmcnt(0)\n s_mov_b64 ${pair(SCALAR.VCC)}, vcc`)}
    s_cselect_b32 ${scc}, 1, 0
    ${moved}
    ${label}_end:
    ${WAITS_FOR_RESULT.test(code) ? 's_waitcnt vmcnt(0) lgkmcnt(0)' : ''}
    ${settle}
    ${ifVcc(`s_mov_b64 vcc, ${pair(SCALAR.VCC)}`)}
    s_cmp_lg_u32 ${scc}, 0
    ${label}_return:
    s_setpc_b64 ${pair(SCALAR.LINK)}
    ${label}_after:`;
}

/** In steps. The last is as high as the windows can go, and only checks what the others predict. */
function placesFor(isa: Isa, { vectors, scalars }: Body): [vector: number, scalar: number][] {
  const highest: [number, number] = [
    (256 - vectors) / VECTOR_STEP,
    Math.floor((isa.sgprLimit - scalars) / SCALAR_STEP),
  ];
  return [[0, 0], [1, 0], [0, 1], highest];
}

export class ProbeAssembly {
  private readonly parameters: ProbeParameter[] = [];
  private readonly bodies: Body[] = [];

  /** Throws a HipxError if the compiler's output has what a probe cannot. */
  constructor(
    private readonly isa: Isa,
    compiled: string,
  ) {
    for (const [, index, kind, words, isWritten] of compiled.matchAll(
      /; hipx_parameter (\w+) (\w+) (\w+) (\w+)/g,
    )) {
      const parameter = {
        kind: PARAMETER_KINDS[Number(kind)] ?? 'integer',
        words: Number(words),
        isWritten: isWritten === '1',
      };
      this.parameters[Number(index)] = parameter;
    }
    const ownInputs = this.parameters.reduce((sum, { words }) => sum + words, 0);
    SHAPES.forEach((shape, index) => {
      const text = new RegExp(`^hipx_${shape}:[^]*?\\.end_amdhsa_kernel`, 'm').exec(compiled)?.[0];
      if (text?.includes(ENTRY_MARK))
        this.bodies.push(bodyOf(shape, text, (ACCESS_INPUTS[index] ?? 0) + ownInputs));
    });
  }

  /** For the assembler. Each placed entry follows its length. */
  text(): string {
    const { isa } = this;
    const all = this.bodies.flatMap((body) =>
      placesFor(isa, body).map(([vector, scalar], index) =>
        placed(isa, body, vector * VECTOR_STEP, scalar * SCALAR_STEP, `.L${body.shape}${index}`),
      ),
    );
    return `.text${all.join('\n')}\n`;
  }

  /** `code` is what the assembler made of `text()`. */
  finish(code: Buffer): CompiledProbe {
    const words = new Uint32Array(Uint8Array.from(code).buffer);
    let at = 0;
    const next = (): Uint32Array => words.subarray(at + 1, (at += 1 + (words[at] ?? 0)));
    const entries = this.bodies.map((body): [Shape, ProbeEntry] => {
      const [lowest, byVector, byScalar, highest] = [next(), next(), next(), next()];
      const gain = (moved: Uint32Array): Uint32Array =>
        lowest.map((word, index) => (moved[index] ?? 0) - word);
      const [perVectorStep, perScalarStep] = [gain(byVector), gain(byScalar)];
      const [vectorSteps = 0, scalarSteps = 0] = placesFor(this.isa, body).at(-1) ?? [];
      const isPredicted = (word: number, index: number): boolean =>
        (word + vectorSteps * (perVectorStep[index] ?? 0) + scalarSteps * (perScalarStep[index] ?? 0)) >>>
          0 ===
        highest[index];
      if (highest.length !== lowest.length || !lowest.every(isPredicted))
        throw new HipxError('the probe has an instruction whose registers hipx cannot move');
      const { vectors, scalars, firstOutput } = body;
      const writesState = body.code.includes('v_writelane_b32 HIPX_STATE');
      return [
        body.shape,
        { words: lowest, perVectorStep, perScalarStep, vectors, scalars, firstOutput, writesState },
      ];
    });
    const returnsVerdict = this.bodies.some((body) => body.code.includes('HIPX_OUTPUT(0)'));
    const hasBarriers = this.bodies.some((body) => body.code.includes('s_barrier'));
    return { parameters: this.parameters, returnsVerdict, hasBarriers, entries: Object.fromEntries(entries) };
  }
}
