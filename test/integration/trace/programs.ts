// The programs that the tests of tracing run.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { openTrace, type Trace } from '../../../sdk/ts/core.js';
import { compile, hipxOnGpu, release, type RunOptions, scratchDir, succeeded } from '../../support/index.js';

/** The release's own, where it has one. */
async function roctxLibrary(name: string): Promise<string> {
  const own = join(release.libDir, name);
  if (existsSync(own)) return own;
  return compile('trace/roctx.c', { kind: 'library', name, linkFlags: [`-Wl,-soname,${name}`] });
}

async function withRoctx(
  source: string,
  link: ('hip' | 'hipx')[],
  name = 'libroctx64.so.4',
): Promise<string> {
  const roctx = await roctxLibrary(name);
  return compile(source, {
    link,
    libraries: [roctx, 'pthread'],
    linkFlags: [`-Wl,-rpath,${dirname(roctx)}`],
  });
}

export const callsProgram = (): Promise<string> => withRoctx('trace/calls.cpp', ['hip']);
export const callsProgramOnSdkRoctx = (): Promise<string> =>
  withRoctx('trace/calls.cpp', ['hip'], 'librocprofiler-sdk-roctx.so.1');
export const wastefulProgram = (): Promise<string> => withRoctx('trace/wasteful.hip', ['hip']);
export const pausingProgram = (): Promise<string> =>
  withRoctx('trace/pausing.hip', ['hip'], 'librocprofiler-sdk-roctx.so.1');
export const deviceProgram = (): Promise<string> => withRoctx('trace/device.hip', ['hipx', 'hip']);

/** A name for a trace's folder, which does not exist yet. */
export function newFolder(): string {
  return join(scratchDir(), 'trace');
}

export interface Traced {
  readonly trace: Trace;
  readonly folder: string;
  readonly stdout: string;
  readonly stderr: string;
}

export async function traced(
  program: readonly string[],
  flags: readonly string[] = [],
  options: RunOptions = {},
): Promise<Traced> {
  const folder = newFolder();
  const { stdout, stderr } = succeeded(await hipxOnGpu(['trace', '-o', folder, ...flags], program, options));
  return { trace: openTrace(folder), folder, stdout, stderr };
}

/** The numbers that the `count` case passed, for each thread in order. */
export function countedBy(trace: Trace): number[][] {
  const byThread = new Map<number, number[]>();
  for (const call of trace.calls()) {
    if (call.name !== 'roctxRangeStop' || call.unfinished) continue;
    if (!byThread.has(call.thread)) byThread.set(call.thread, []);
    byThread.get(call.thread)?.push(Number(call.args.id));
  }
  return [...byThread.values()];
}

/** The length of a list that counts from 0, or a negative number if it has a gap. */
export function unbroken(numbers: readonly number[]): number {
  const gap = numbers.findIndex((number, index) => number !== index);
  return gap < 0 ? numbers.length : -gap - 1;
}
