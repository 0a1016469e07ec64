import { expect } from 'vitest';

import { type TraceActivity } from '../../../../sdk/ts/core.js';
import {
  compile,
  gpu,
  hipxOnGpu,
  ownAqlprofileDir,
  run,
  type RunOptions,
  type RunResult,
  scratchFile,
  succeeded,
} from '../../../support/index.js';
import { traced } from '../../trace/programs.js';

/** The cases count waves of 64, which an RDNA GPU runs on request. */
export const WAVES_OF_64 = gpu.gfx.startsWith('gfx9') ? [] : ['-mwavefrontsize64'];

/** Runs a case of the program that links the C++ SDK. */
export async function linkedCase(args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
  const program = await compile('gpu/activity/linked.hip', {
    link: ['hipx', 'hip', 'hsa'],
    optimize: 1,
    flags: WAVES_OF_64,
  });
  const result = await run(program, args, {
    vgpu: 1,
    ...options,
    env: { LD_LIBRARY_PATH: ownAqlprofileDir, ...options.env },
  });
  // On a physical GPU, the user who runs the tests may not be allowed to take the profiler lock.
  return gpu.physical
    ? { ...result, stderr: result.stderr.replace(/^hipx: cannot lock .*\n/gm, '') }
    : result;
}

export async function expectCase(name: string, options: RunOptions = {}): Promise<RunResult> {
  const result = await linkedCase([name], options);
  expect(result.status, result.stderr).toBe(0);
  return result;
}

export async function plainProgram(...args: string[]): Promise<string[]> {
  return [await compile('gpu/activity/plain.hip', { flags: WAVES_OF_64 }), ...args];
}

/** A tool that prints each activity record as a line of JSON, after running `source`. */
export function printingTool(source: string): string {
  return scratchFile(
    'tool.ts',
    `import { counters, onActivity, onEnter, onExit, onLaunch } from 'hipx';
     onActivity((record) => console.log(JSON.stringify(record, (_, v) => (typeof v === 'bigint' ? String(v) : v))));
     ${source}`,
  );
}

export type PrintedRecord = Record<string, unknown> & { counters: Record<string, number> };

export function printedRecords(stdout: string): PrintedRecord[] {
  return stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line) as PrintedRecord);
}

export interface TracedKernels {
  readonly folder: string;
  /** In the order in which they ended. */
  readonly kernels: TraceActivity[];
  readonly stderr: string;
}

/** The program must succeed, and its trace must be complete. */
export async function traceKernels(
  command: string[],
  options: RunOptions = {},
  flags: string[] = [],
): Promise<TracedKernels> {
  const { trace, folder, stderr } = await traced(command, ['-e', '@gpu-kernel', ...flags], options);
  expect(trace.complete, stderr).toBe(true);
  return { folder, kernels: [...trace.activity()], stderr };
}

/** The records of a case of the plain program under that tool, in the order of their calls. */
export async function recordsOf(
  source: string,
  args: string[],
  options: RunOptions = {},
): Promise<PrintedRecord[]> {
  const { stdout } = succeeded(
    await hipxOnGpu(['run', printingTool(source)], await plainProgram(...args), options),
  );
  return printedRecords(stdout).sort((a, b) => Number(a.callId) - Number(b.callId));
}
