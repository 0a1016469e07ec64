// Puts the probes that PROBES names into every kernel, and leaves what it saw in probes.json.
import { writeFileSync } from 'node:fs';
import {
  type BlockCounter,
  compileProbe,
  counters,
  type Instruction,
  type InstrumentedKernel,
  onActivity,
  onFinish,
  onInstrument,
} from 'hipx';

/** "counters" leaves the kernels alone, and asks the GPU's own counters. All after "blocks" count blocks too. */
export type Probes = 'counters' | 'none' | 'blocks' | 'accesses' | 'screens' | 'everything';

export interface ProbeReport {
  /** Wave instructions, by kernel and unit. */
  counts: Record<string, Record<string, number>>;
  /** All of them, with those that no counter counts. */
  instructions: number;
  launches: number;
  instrumented: number;
  reasons: string[];
  /** How often a probe ran in a lane, and the instructions at which that is not what the block's counts say. */
  calls: number;
  miscounted: string[];
}

const UNITS = ['valu', 'salu', 'smem', 'flat', 'lds'];
const probes = process.env.PROBES as Probes;
const seen: ProbeReport = {
  counts: {},
  instructions: 0,
  launches: 0,
  instrumented: 0,
  reasons: [],
  calls: 0,
  miscounted: [],
};

function add(kernel: string, unit: string, count: number): void {
  const own = (seen.counts[kernel] ??= Object.fromEntries(UNITS.map((each) => [each, 0])));
  if (unit in own) own[unit] = (own[unit] ?? 0) + count;
  seen.instructions += count;
}

// It reads each address itself, so the GPU faults if one is wrong.
const TOUCH = `
  if (access.space == hipx::Space::Global) *(volatile __attribute__((address_space(1))) uint8_t*)access.address;
  const uint32_t lanes = __popcll(hipx::activeLanes());
  if (hipx::isFirstLane()) atomicAdd(calls, lanes);`;
const touch = compileProbe(`HIPX_PROBE void touch(hipx::Access access, uint64_t* calls) { ${TOUCH} }`);
const allow = compileProbe(
  `HIPX_PROBE bool allow(hipx::Access access, uint64_t* calls) { ${TOUCH} return true; }`,
);
const tick = compileProbe(
  `HIPX_PROBE void tick(uint64_t* calls) { atomicAdd(calls, 1 + blockIdx.z + threadIdx.z); }`,
);

/** A buffer's probe is not called in the lanes that are out of range. */
function isRight(
  { access, text }: Instruction,
  calls: number,
  { waves, lanes }: { waves: number; lanes: number },
): boolean {
  const expected =
    access?.space === 'scalar' ? waves : /^ds_\w*(2addr|[de]2)|_lds_| lds\b/.test(text) ? 2 * lanes : lanes;
  return access?.space === 'buffer' ? calls <= expected : calls === expected;
}

function instrument(kernel: InstrumentedKernel): () => void {
  const blocks = new Map(kernel.blocks.map((block) => [block, block.count()]));
  const isProbing = probes !== 'blocks' && probes !== 'screens';
  const checks: ((calls: number) => string | undefined)[] = [];
  const calls = kernel.counters(!isProbing ? 0 : 4 * kernel.instructions.length + 2);
  const counterFor = (what: string, passes: (calls: number) => boolean): bigint =>
    calls.address +
    8n * BigInt(checks.push((count) => (passes(count) ? undefined : `${count} calls ${what}`)) - 1);
  const isEverything = probes === 'everything';
  for (const instruction of !isProbing ? [] : kernel.instructions) {
    const counter = blocks.get(instruction.block) as BlockCounter;
    const at = `at ${instruction.text} in ${kernel.name}`;
    const accesses = (): bigint => counterFor(at, (count) => isRight(instruction, count, counter.read()));
    const lanes = (): bigint => counterFor(at, (count) => count === counter.read().lanes);
    if (instruction.access) instruction.before(touch, accesses());
    if (!isEverything) continue;
    instruction.before(tick, lanes());
    if (instruction.access) instruction.guard(allow, accesses());
    if (instruction.access) instruction.after(tick, lanes());
  }
  if (isEverything) {
    const [entry] = [...blocks].filter(([{ instructions }]) =>
      instructions.some(({ offset }) => offset >= 0),
    );
    const threads = (count: number): boolean => count === entry?.[1].read().lanes;
    kernel.atEntry(tick, counterFor(`at the entry of ${kernel.name}`, threads));
    kernel.atExit(tick, counterFor(`at the exit of ${kernel.name}`, threads));
  }
  return () => {
    for (const [{ instructions }, counter] of blocks)
      for (const { unit } of instructions) add(kernel.mangledName, unit, counter.read().waves);
    checks.forEach((check, index) => {
      const count = Number(calls.read()[index]);
      seen.calls += count;
      seen.miscounted.push(...[check(count) ?? []].flat());
    });
  };
}

const MARKED = '(access.address - 1) / 512 != (access.address + access.bytes - 1) / 512';
const unmarked = compileProbe(`HIPX_PROBE bool unmarked(hipx::Access access) { return !(${MARKED}); }`);
const countMarked = compileProbe(`
  HIPX_PROBE bool countMarked(hipx::Access access, uint64_t* count) {
    if (${MARKED}) atomicAdd(count, 1);
    return true;
  }`);

/** Each 512th byte is marked. A guard behind a screen must see as many accesses to those as a plain probe does. */
function screen(kernel: InstrumentedKernel): () => void {
  const accesses = kernel.instructions.filter(({ access }) => access);
  const counts = kernel.counters(2 * accesses.length);
  accesses.forEach((instruction, index) => {
    instruction.before(countMarked, counts.address + BigInt(16 * index));
    instruction.screen(unmarked);
    instruction.guard(countMarked, counts.address + BigInt(16 * index + 8));
  });
  return () =>
    accesses.forEach(({ text }, index) => {
      const [all = 0n, guarded] = counts.read().subarray(2 * index);
      seen.calls += Number(all);
      if (all !== guarded)
        seen.miscounted.push(`${guarded} of ${all} behind the screen of ${text} in ${kernel.name}`);
    });
}

if (probes === 'counters') {
  const nameOf = (unit: string): string => `SQ_INSTS_${unit.toUpperCase()}`;
  counters.select(UNITS.map(nameOf));
  onActivity((work) => {
    if (work.kind !== 'kernel' || work.name.startsWith('__amd_')) return;
    for (const unit of UNITS) add(work.mangledName, unit, Number(work.counters?.[nameOf(unit)]));
  });
} else {
  const reports: (() => void)[] = [];
  const handle = onInstrument((kernel) => probes !== 'none' && reports.push(instrument(kernel)));
  if (probes === 'screens' || probes === 'everything') onInstrument((kernel) => reports.push(screen(kernel)));
  onFinish(() => {
    for (const report of reports) report();
    for (const { launches, instrumented, reasons } of handle.coverage()) {
      seen.launches += launches;
      seen.instrumented += instrumented;
      seen.reasons.push(...reasons);
    }
  });
}
onFinish(() => writeFileSync('probes.json', JSON.stringify(seen)));
