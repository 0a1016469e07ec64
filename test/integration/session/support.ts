// What the tests of attaching and of process life share.
import { readdirSync, readFileSync } from 'node:fs';

import { compile, scratchFile } from '../../support/index.js';

/** Makes `probe` in lifecycle.c print "hooked", and says at the end how many calls it saw. */
export const PROBE_TOOL = `
  import { hipError_t, onEnter, onFinish } from 'hipx';
  let calls = 0;
  onEnter('hipGetErrorName', (args) => {
    calls++;
    args.hip_error = hipError_t.hipErrorNotReady;
  });
  onFinish(({ status, signal }) => console.log(\`finished: \${calls} calls, \${status ?? signal}\`));
`;

let probeToolPath: string | undefined;

export function probeTool(): string {
  return (probeToolPath ??= scratchFile('probe.ts', PROBE_TOOL));
}

export function lifecycleProgram(): Promise<string> {
  return compile('session/lifecycle.c', { link: ['hip'] });
}

export function lines(...texts: string[]): string {
  return texts.map((text) => `${text}\n`).join('');
}

/** Undefined for a process that has ended. */
function livingProcess(pid: number): { state?: string; group: number } | undefined {
  try {
    const [, state, group] = /\) (\S) \d+ (\d+) [^)]*$/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8')) ?? [];
    return state === 'Z' || state === 'X' ? undefined : { state, group: Number(group) };
  } catch {
    return undefined;
  }
}

/** R, S, T and so on; undefined for a process that has ended. */
export function processState(pid: number): string | undefined {
  return livingProcess(pid)?.state;
}

/** The living processes of a process group. */
export function groupMembers(leader: number): number[] {
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => livingProcess(pid)?.group === leader);
}

/** For `expect.poll`. */
export const PATIENTLY = { timeout: 30_000, interval: 20 };
