// Runs each case on seeded registers and memory, and compares everything with what its model leaves there.
import { succeeded } from '../../../support/index.js';
import { assemble, mnemonics, runKernel } from './assembly.js';
import { existsOnRdna } from './rdna/spelling.js';
import { isRdna, spelled } from './target.js';
import { Random } from './values.js';

export const LANES = 64;
export const ALL_LANES: readonly number[] = Array.from({ length: LANES }, (_, lane) => lane);
export const WINDOW_BYTES = 2048;

/** A case may use s20 to s27. These places hold the other scalar state. */
export const VCC = 28;
export const EXEC = 30;
const SCC = 32;
const CASE = 33;
const FIRST_SCALAR = 20;
const SCALARS = 16;
const CASE_BYTES = 512;

export interface Layout {
  /** Cases may use the vector registers below this. With fewer than 20, they may clobber those from v20 on. */
  vectors: number;
  /** Whether they have a window of memory, at s[12:13]. */
  window: boolean;
  rounds: number;
  /** 64 by default. A wave of 32 leaves the other lanes of the state alone. */
  lanes?: number;
}

/** The state of one wave, as it lies in memory before and after a case. */
export class Machine {
  constructor(
    readonly words: Uint32Array,
    private readonly layout: Layout,
  ) {}

  private read(at: number, stride: number, width: number): bigint {
    const high = width > 32 ? BigInt(this.words[at + stride] ?? 0) << 32n : 0n;
    return BigInt.asUintN(width, BigInt(this.words[at] ?? 0) | high);
  }

  private write(at: number, stride: number, value: bigint, width: number): void {
    this.words[at] = Number(BigInt.asUintN(Math.min(width, 32), value));
    if (width > 32) this.words[at + stride] = Number(BigInt.asUintN(32, value >> 32n));
  }

  s(index: number, width = 32): bigint {
    return this.read(index - FIRST_SCALAR, 1, width);
  }

  setS(index: number, value: bigint, width = 32): void {
    this.write(index - FIRST_SCALAR, 1, value, width);
  }

  v(index: number, lane: number, width = 32): bigint {
    return this.read(SCALARS + index * LANES + lane, LANES, width);
  }

  /** A 16-bit value clears the rest of its register. */
  setV(index: number, lane: number, value: bigint, width = 32): void {
    this.write(SCALARS + index * LANES + lane, LANES, value, width);
  }

  get scc(): boolean {
    return this.s(SCC) !== 0n;
  }

  set scc(value: boolean) {
    this.setS(SCC, BigInt(value));
  }

  get lanes(): number {
    return this.layout.lanes ?? LANES;
  }

  bit(mask: number, lane: number): boolean {
    return ((this.s(mask, this.lanes) >> BigInt(lane)) & 1n) === 1n;
  }

  get active(): number[] {
    return ALL_LANES.filter((lane) => this.bit(EXEC, lane));
  }

  get window(): Uint8Array {
    const start = this.words.byteOffset + 4 * (SCALARS + this.layout.vectors * LANES);
    return new Uint8Array(this.words.buffer, start, WINDOW_BYTES);
  }

  load(offset: number, size: number): bigint {
    return this.window
      .subarray(offset, offset + size)
      .reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
  }

  store(offset: number, size: number, value: bigint): void {
    for (let n = 0; n < size; n++) this.window[offset + n] = Number((value >> BigInt(8 * n)) & 0xffn);
  }

  copy(): Machine {
    return new Machine(this.words.slice(), this.layout);
  }

  describe(word: number): string {
    const names: Record<number, string> = { [VCC]: 'vcc_lo', [EXEC]: 'exec_lo', [SCC]: 'scc' };
    if (word < SCALARS) return names[word + FIRST_SCALAR] ?? `s${word + FIRST_SCALAR}`;
    const [index, lane] = [Math.floor((word - SCALARS) / LANES), (word - SCALARS) % LANES];
    return index < this.layout.vectors
      ? `v${index}[${lane}]`
      : `word ${word - SCALARS - this.layout.vectors * LANES}`;
  }

  /** The registers that went into a word. */
  inputs(word: number): string {
    const lane = (word - SCALARS + LANES) % LANES;
    const vectors = Array.from({ length: this.layout.vectors }, (_, index) => this.v(index, lane));
    const values = vectors.length > 0 ? vectors : [...this.words.subarray(0, SCALARS)];
    return values.map((value) => value.toString(16)).join(' ');
  }
}

export interface Case {
  /** The instructions whose results the model checks. */
  covers: readonly string[];
  code: string;
  rounds?: number;
  /** Replaces random bits by operands of the right kind. */
  prepare?(machine: Machine, random: Random, round: number): void;
  /** Does what the code should. `actual` is for results that may be one of several, such as NaNs. */
  model(machine: Machine, actual: Machine): void;
}

export interface Verdict {
  failures: string[];
  /** The mnemonics that a case has checked, and the interpreter has really come to. */
  covered: string[];
  table: string[];
}

function frameWords({ vectors, window }: Layout): number {
  return SCALARS + vectors * LANES + (window ? WINDOW_BYTES / 4 : 0);
}

function kernelCode(cases: readonly Case[], layout: Layout): string {
  const [lane, address] = [Math.max(19, layout.vectors), Math.max(19, layout.vectors) + 1];
  const eachVector = (line: (register: string) => string): string =>
    Array.from(
      { length: layout.vectors },
      (_, n) => `v_add_u32 v${address}, ${4 * (SCALARS + n * LANES)}, v${lane}\n${line(`v${n}`)}`,
    ).join('\n');
  const bodies = cases.map(({ code }, n) => `.org first + ${n * CASE_BYTES}\n${code}\ns_setpc_b64 s[14:15]`);
  return `
    s_load_dwordx2 s[10:11], s[4:5], 0
    s_mul_i32 s7, s6, ${4 * frameWords(layout)}
    s_waitcnt lgkmcnt(0)
    s_add_u32 s10, s10, s7
    s_addc_u32 s11, s11, 0
    s_add_u32 s12, s10, ${4 * (SCALARS + layout.vectors * LANES)}
    s_addc_u32 s13, s11, 0
    v_lshlrev_b32 v${lane}, 2, v0
    ${eachVector((register) => `global_load_dword ${register}, v${address}, s[10:11]`)}
    s_load_dwordx16 s[20:35], s[10:11], 0
    s_waitcnt 0
    s_mul_i32 s7, s${CASE}, ${CASE_BYTES}
    s_add_u32 s7, s7, first - here
    s_getpc_b64 s[14:15]
  here:
    s_add_u32 s14, s14, s7
    s_addc_u32 s15, s15, 0
    s_mov_b64 vcc, s[${VCC}:${VCC + 1}]
    s_mov_b64 exec, s[${EXEC}:${EXEC + 1}]
    s_cmp_lg_u32 s${SCC}, 0
    s_swappc_b64 s[14:15], s[14:15]
    s_waitcnt 0
    s_cselect_b32 s${SCC}, 1, 0
    s_mov_b64 s[${VCC}:${VCC + 1}], vcc
    s_mov_b64 s[${EXEC}:${EXEC + 1}], exec
    s_mov_b64 exec, -1
    ${eachVector((register) => `global_store_dword v${address}, ${register}, s[10:11]`)}
    ${[0, 4, 8, 12].map((n) => `s_store_dwordx4 s[${20 + n}:${23 + n}], s[10:11], ${4 * n}`).join('\n')}
    s_dcache_wb
    s_endpgm
  first:
    ${bodies.join('\n')}`;
}

/** Half of the rounds have all lanes on, which takes the interpreter's fast paths. */
function fill(machine: Machine, random: Random, round: number): void {
  for (let n = 0; n < machine.words.length; n++) machine.words[n] = random.word();
  machine.scc = random.below(2) === 1;
  if (round % 2 === 0) machine.setS(EXEC, -1n, machine.lanes);
  if (round % 8 === 7) machine.setS(EXEC, 0n, machine.lanes);
  if (round % 8 === 5) machine.setS(VCC, 0n, machine.lanes);
}

function difference(testCase: Case, before: Machine, actual: Machine): string | undefined {
  const expected = before.copy();
  testCase.model(expected, actual);
  const word = expected.words.findIndex((value, n) => value !== actual.words[n]);
  if (word < 0) return undefined;
  const [got, wanted] = [actual, expected].map(({ words }) => words[word]?.toString(16));
  const code = testCase.code.trim().replace(/\s*\n\s*/g, '; ');
  return `${code}: ${before.describe(word)} is ${got}, not ${wanted}, from ${before.inputs(word)}`;
}

export async function verify(offered: readonly Case[], layout: Layout): Promise<Verdict> {
  const { lanes = LANES } = layout;
  const cases = offered.filter(({ code }) => !isRdna || existsOnRdna(code));
  const runs = cases.flatMap((testCase, index) =>
    Array.from({ length: testCase.rounds ?? layout.rounds }, (_, round) => ({ testCase, index, round })),
  );
  const size = frameWords(layout);
  const frame = (data: Uint32Array, n: number): Machine =>
    new Machine(data.subarray(n * size, (n + 1) * size), layout);
  const input = new Uint32Array(runs.length * size);
  runs.forEach(({ testCase, index, round }, n) => {
    const random = new Random(`${round} ${testCase.code}`);
    const machine = frame(input, n);
    fill(machine, random, round);
    testCase.prepare?.(machine, random, round);
    machine.setS(CASE, BigInt(index));
  });

  const codeObject = await assemble({ cases: { code: kernelCode(cases, layout) } }, lanes);
  const launch = { grid: runs.length * lanes, group: lanes, lds: WINDOW_BYTES, scratch: 64 };
  const outcome = await runKernel(codeObject, 'cases', launch, input);
  succeeded(outcome);

  const failures = new Map<Case, string>();
  runs.forEach(({ testCase }, n) => {
    const failure = failures.get(testCase) ?? difference(testCase, frame(input, n), frame(outcome.data, n));
    if (failure) failures.set(testCase, failure);
  });
  const used = mnemonics(outcome, 'used');
  const checked = new Set(cases.flatMap(({ covers }) => covers.map(spelled)));
  return {
    failures: [...failures.values()],
    covered: used.filter((name) => checked.has(name)),
    table: [...used, ...mnemonics(outcome, 'unused')],
  };
}
