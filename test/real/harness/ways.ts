// The ways in which every workload is run, each with what it must have seen. A new feature adds an entry.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { crc32 } from 'node:zlib';
import { expect } from 'vitest';
import { type Dimensions, openTrace, type TraceActivity, type TraceCall } from '../../../sdk/ts/core.js';
import { openRecording } from '../../../sdk/ts/tools.js';
import type { CheckReport } from '../../../sdk/ts/tools/check/check.js';
import type { IndexEntry } from '../../../sdk/ts/tools/dump/dump-folder.js';
import type { Profile } from '../../../sdk/ts/tools/profile/profile.js';
import type { ProbeReport, Probes } from '../../programs/gpu/instrument/probes.js';
import { hipx, programsDir } from '../../support/index.js';
import { query, querySqlite } from '../../support/trace-readers.js';
import { TIME_LIMIT_MS } from './programs.js';
import type { ToolReport } from './tool.js';
import { type Kernel, nameOf, tally } from './witness.js';

export const WAVE_SIZES = { gfx90a: 64, gfx942: 64, gfx1100: 32 } as const;
export type Target = keyof typeof WAVE_SIZES;

/** A run that has ended well, with the right results. */
export interface FinishedRun {
  /** Its working directory. */
  dir: string;
  target: Target;
  /** Chooses its release of HIP and its virtual GPU. */
  env: NodeJS.ProcessEnv;
  /** The program's kernels, as the virtual GPU logged them. */
  dispatches: Kernel[];
  /** Differs if any bit of its results does. */
  bits: string;
  /** What `hipx check` rightly finds in it. */
  faults: readonly RegExp[];
  /** A run of the same workload whose kernels are left alone, and counted by the GPU. It is made once. */
  reference(): Promise<{ bits: string; report: ProbeReport }>;
}

export interface Way {
  /** What stands between `hipx` and `--vgpu`. With none, the program runs without hipx. */
  verb?: readonly string[];
  env?: NodeJS.ProcessEnv;
  check?(run: FinishedRun): void | Promise<void>;
}

function checkTool({ dir, dispatches }: FinishedRun): void {
  const seen = JSON.parse(readFileSync(join(dir, 'tool.json'), 'utf8')) as ToolReport;
  expect(tally(seen.launched), 'launches').toEqual(tally(dispatches));
  expect(tally(seen.finished), 'activity records').toEqual(tally(dispatches));
  expect(seen.awaited, 'launches outside graphs').toBeGreaterThan(0);
  expect(seen.endedWell, 'launches that ended well').toBe(seen.awaited);
  expect(seen.knownPointers, 'pointers among the arguments').toBeGreaterThan(0);
  expect(seen.allocatingCalls, 'calls that allocate').toBeGreaterThan(0);
}

/** The trace is whole, and has just the kernels that ran, each tied to the call that launched it. */
function tracedKernels({ dir, dispatches }: FinishedRun): TraceActivity[] {
  const trace = openTrace(join(dir, 'trace'));
  const kernels = [...trace.activity()].filter(
    ({ kind, name }) => kind === 'kernel' && !/^__amd_/.test(name),
  );
  expect(tally(kernels)).toEqual(tally(dispatches));
  expect(trace.problems).toEqual([]);
  expect(trace).toMatchObject({ complete: true, virtualGpu: true });
  return kernels;
}

function checkTrace(run: FinishedRun): void {
  const kernels = tracedKernels(run);
  const calls = new Map<string, TraceCall>();
  for (const call of openTrace(join(run.dir, 'trace')).calls()) calls.set(`${call.pid} ${call.callId}`, call);
  for (const { pid, callId, name, mangledName, args, duration } of kernels) {
    const call = calls.get(`${pid} ${callId}`);
    expect(call?.name, `the call behind ${name}`).toMatch(/Launch/);
    expect(args && args.length > 0, `whether ${name} has arguments`).toBe(!name.endsWith('()'));
    if (!call?.name.includes('Graph')) expect(call?.kernel).toEqual({ name, mangledName, args });
    expect(duration, `the duration of ${name}`).toBeGreaterThan(0);
  }
}

function checkCounters(run: FinishedRun): void {
  const volume = ({ x, y, z }: Dimensions): number => x * y * z;
  let vectorInstructions = 0;
  for (const { name, grid, block, counters } of tracedKernels(run)) {
    const waves = volume(grid) * Math.ceil(volume(block) / WAVE_SIZES[run.target]);
    expect(counters.SQ_WAVES, `the waves of ${name}`).toBe(waves);
    vectorInstructions += counters.SQ_INSTS_VALU ?? NaN;
  }
  expect(vectorInstructions).toBeGreaterThan(0);
}

async function checkRocprofFiles({ dir, dispatches }: FinishedRun): Promise<void> {
  const [database, csv] = ['results.db', 'kernel_trace.csv'].map((name) => join(dir, `out/run_${name}`)) as [
    string,
    string,
  ];
  const launched = await querySqlite(
    database,
    `SELECT k.name, grid_x FROM kernels k JOIN regions r USING (guid, stack_id)
     WHERE r.name LIKE '%Launch%' ORDER BY dispatch_id`,
  );
  const rows = await query(
    `SELECT Kernel_Name AS name, Grid_Size_X::INT AS grid_x FROM '${csv}' ORDER BY Dispatch_Id`,
  );
  expect(launched).toHaveLength(dispatches.length);
  expect(rows).toEqual(launched);
  expect(await querySqlite(database, 'PRAGMA foreign_key_check')).toEqual([]);
}

function checkDump({ dir, target, dispatches }: FinishedRun): void {
  const index = readFileSync(join(dir, 'dump/index.json'), 'utf8');
  const { codeObjects } = JSON.parse(index) as { codeObjects: IndexEntry[] };
  for (const entry of codeObjects) {
    expect(entry.target?.split(':')[0], entry.file).toBe(target);
    expect(crc32(readFileSync(join(dir, 'dump', entry.file))), entry.file).toBe(parseInt(entry.crc32, 16));
  }
  const saved = new Set(codeObjects.flatMap(({ kernels }) => kernels.map(nameOf)));
  const unsaved = dispatches.map(nameOf).filter((name) => !saved.has(name));
  expect(unsaved, 'kernels that ran and were not saved').toEqual([]);
}

export const probeReportIn = (dir: string): ProbeReport =>
  JSON.parse(readFileSync(join(dir, 'probes.json'), 'utf8')) as ProbeReport;

export function probing(probes: Probes): Way {
  return {
    verb: ['run', join(programsDir, 'gpu/instrument/probes.ts')],
    env: { PROBES: probes },
    async check(run) {
      const [seen, reference] = [probeReportIn(run.dir), await run.reference()];
      const launches = run.dispatches.length;
      expect(seen).toMatchObject({ launches, instrumented: launches, reasons: [], miscounted: [] });
      expect(run.bits, 'the bits of the results').toBe(reference.bits);
      if (probes !== 'none') expect(seen.counts, 'wave instructions').toEqual(reference.report.counts);
      if (probes === 'accesses' || probes === 'screens')
        expect(seen.calls, 'calls of the probe').toBeGreaterThan(0);
    },
  };
}

async function checkProfile(run: FinishedRun): Promise<void> {
  const { kernels, omissions } = JSON.parse(readFileSync(join(run.dir, 'profile.json'), 'utf8')) as Profile;
  const { bits, report } = await run.reference();
  const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);
  expect(omissions).toEqual([]);
  expect(run.bits, 'the bits of the results').toBe(bits);
  expect(sum(kernels.map(({ launches }) => launches)), 'launches').toBe(run.dispatches.length);
  expect(sum(kernels.map(({ mix }) => (mix.valu ?? 0) + (mix.matrix ?? 0))), 'vector instructions').toBe(
    sum(Object.values(report.counts).map(({ valu = 0 }) => valu)),
  );
  expect(sum(kernels.map(({ globalBytes }) => globalBytes)), 'bytes').toBeGreaterThan(0);
}

/** Every launch has all that it touched, and gives the same bits again without the program. */
async function checkRecording(run: FinishedRun): Promise<void> {
  const { dir, env, dispatches } = run;
  const { status, stdout, stderr } = await hipx(['replay', '--vgpu', '--bitwise', 'recording'], {
    cwd: dir,
    env,
    timeout: TIME_LIMIT_MS,
  });
  const { length } = dispatches;
  expect(stdout + stderr).toMatch(
    new RegExp(`^${length} of ${length} launch(es)? gave the recorded outputs, bit for bit`),
  );
  expect(status).toBe(0);
  const launches = openRecording(join(dir, 'recording')).operations.filter((each) => each.kind === 'launch');
  expect(launches.flatMap(({ untracked, unseen }) => untracked ?? unseen ?? [])).toEqual([]);
  expect(run.bits, 'the bits of the results').toBe((await run.reference()).bits);
}

const checkReportIn = (dir: string): CheckReport =>
  JSON.parse(readFileSync(join(dir, 'check.json'), 'utf8')) as CheckReport;

function checking(...flags: string[]): Way {
  return {
    verb: ['check', '--json', 'check.json', '--error-exitcode', '0', ...flags],
    async check(run) {
      const { findings, checked, unchecked } = checkReportIn(run.dir);
      const found = findings.map(
        ({ kind, kernel, function: name, message }) => `${kind} ${kernel ?? name}: ${message}`,
      );
      const alarms = findings.filter(
        (_, index) => !run.faults.some((fault) => fault.test(found[index] ?? '')),
      );
      expect(alarms.map((alarm) => JSON.stringify({ ...alarm, stacks: undefined }))).toEqual([]);
      expect({ unchecked, launches: checked.launches }).toEqual({
        unchecked: [],
        launches: run.dispatches.length,
      });
      if (run.bits !== '') expect(run.bits, 'the bits of the results').toBe((await run.reference()).bits);
    },
  };
}

/** Only for workloads that give the same bits in every run. */
export const INSTRUMENTING_WAYS = {
  copy: probing('none'),
  blocks: probing('blocks'),
  accesses: probing('accesses'),
  screens: probing('screens'),
  profile: { verb: ['profile', '-f', 'json', '-o', 'profile.json'], check: checkProfile },
  record: { verb: ['record', '-o', 'recording', '--wait', '600'], check: checkRecording },
} satisfies Record<string, Way>;

export const WAYS = {
  bare: {},
  tool: { verb: ['run', fileURLToPath(new URL('tool.ts', import.meta.url))], check: checkTool },
  trace: { verb: ['trace', '-o', 'trace'], check: checkTrace },
  pmc: { verb: ['trace', '-o', 'trace', '--pmc', 'SQ_WAVES,SQ_INSTS_VALU'], check: checkCounters },
  rocprofv3: { verb: 'trace -r -d out -o run -f rocpd csv'.split(' '), check: checkRocprofFiles },
  dump: { verb: ['dump', '-o', 'dump'], check: checkDump },
  check: checking(),
  'check-all': checking('--uninitialized', '--races'),
} satisfies Record<string, Way>;

export type WayName = keyof typeof WAYS | keyof typeof INSTRUMENTING_WAYS;
