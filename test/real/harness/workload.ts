// Makes a case of a workload for each of its targets and each way of running.
import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { hipxOnGpu, type Release, run, type RunResult, scratchDir, succeeded } from '../../support/index.js';
import { TIME_LIMIT_MS } from './programs.js';
import {
  type FinishedRun,
  INSTRUMENTING_WAYS,
  probeReportIn,
  probing,
  type Target,
  type Way,
  type WayName,
  WAYS,
} from './ways.js';
import { dispatchesIn, withoutLog } from './witness.js';

export interface Job {
  command: readonly [string, ...string[]];
  env?: NodeJS.ProcessEnv;
  /** Holds the program's results against the CPU's. */
  check(result: RunResult): void;
}

export interface Workload {
  name: string;
  release: Release;
  targets: readonly Target[];
  /** Default: 1. */
  gpus?: number;
  /** Each must match the mangled name of a kernel that ran, so that work which stayed on the CPU fails. */
  kernels: readonly RegExp[];
  /** Text that differs if any bit of the results does. With this, the workload is also run with instrumented kernels. */
  bits?(result: RunResult, dir: string): string;
  /** The true faults in it, each matching "KIND KERNEL: MESSAGE". Anything else that `hipx check` finds is a false alarm. */
  faults?: readonly RegExp[];
  /** Ways that cannot work with it. */
  without?: readonly WayName[];
  /** Further checks of one way, in its working directory. */
  checks?: Partial<Record<WayName, (dir: string) => void>>;
  /** The cases that belong to the short set. */
  short?: Partial<Record<Target, readonly WayName[]>>;
  /** `dir` is empty, and becomes the program's working directory. */
  prepare(target: Target, dir: string): Job | Promise<Job>;
}

async function runWorkload(
  workload: Workload,
  target: Target,
  way: Way,
): Promise<Omit<FinishedRun, 'reference'>> {
  const dir = scratchDir();
  const job = await workload.prepare(target, dir);
  const env = { HIPX_BUILD_DIR: workload.release.build.dir, HIPX_VGPU_GFX: target };
  const options = {
    cwd: dir,
    vgpu: workload.gpus ?? 1,
    timeout: TIME_LIMIT_MS,
    env: {
      ...env,
      HIPX_VGPU_LOG: '1',
      ...way.env,
      ...job.env,
    },
  };
  const [program, ...args] = job.command;
  const result = await (way.verb ? hipxOnGpu(way.verb, job.command, options) : run(program, args, options));
  job.check(succeeded({ ...result, stderr: withoutLog(result.stderr) }));

  const dispatches = dispatchesIn(result.stderr);
  const names = [...new Set(dispatches.map(({ mangledName }) => mangledName))].join('\n');
  for (const pattern of workload.kernels) expect(names, 'the kernels that ran').toMatch(pattern);
  return {
    dir,
    target,
    env,
    dispatches,
    faults: workload.faults ?? [],
    bits: workload.bits?.(result, dir) ?? '',
  };
}

/** Cases are named as in "GEMM in half on gfx90a, trace", for vitest's `-t`. */
export function testWorkload(workload: Workload): void {
  for (const target of workload.targets) {
    let counted: ReturnType<FinishedRun['reference']> | undefined;
    const reference: FinishedRun['reference'] = () =>
      (counted ??= runWorkload(workload, target, probing('counters')).then(({ dir, bits }) => ({
        bits,
        report: probeReportIn(dir),
      })));
    for (const [name, way] of Object.entries<Way>({ ...WAYS, ...(workload.bits && INSTRUMENTING_WAYS) })) {
      if (workload.without?.includes(name as WayName)) continue;
      const tags = workload.short?.[target]?.some((short) => short === name) ? ['short'] : [];
      it(`${workload.name} on ${target}, ${name}`, { tags }, async () => {
        const finished = await runWorkload(workload, target, way);
        await way.check?.({ ...finished, reference });
        workload.checks?.[name as WayName]?.(finished.dir);
        rmSync(finished.dir, { recursive: true }); // dumps are large
      });
    }
  }
}
