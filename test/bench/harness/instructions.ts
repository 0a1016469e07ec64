// Instruction counts by callgrind, which do not depend on what else the machine is doing.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, type RunOptions, scratchDir, succeeded } from '../../support/index.js';

export interface CountOptions extends RunOptions {
  iterations?: number;
  /**
   * The function that holds the loop (`extern "C"` and not inlined, or a pattern such as "loop*"). With it one
   * run is enough, on whichever threads call it, but the program must warm up outside that function.
   */
  inside?: string;
}

const TIME_LIMIT_MS = 600_000;

/** Valgrind runs one thread at a time, and by default one that spins can starve the one that it waits for. */
export const CALLGRIND: readonly string[] = ['--tool=callgrind', '--fair-sched=yes'];

export async function countInstructions(
  command: readonly string[],
  { inside, ...options }: CountOptions,
): Promise<number> {
  const profile = join(scratchDir(), 'callgrind');
  // The runtimes' own threads do more or less as time passes, so they are left out either way.
  const scope = inside ? `--toggle-collect=${inside}` : '--separate-threads=yes';
  const args = [...CALLGRIND, '--quiet', `--callgrind-out-file=${profile}`, scope, ...command];
  succeeded(await run('valgrind', args, { timeout: TIME_LIMIT_MS, ...options }));
  const total = Number(/^totals: (\d+)/m.exec(readFileSync(inside ? profile : `${profile}-01`, 'utf8'))?.[1]);
  if (!total)
    throw new Error(`callgrind counted nothing in ${inside ?? 'the main thread'} of ${command.join(' ')}`);
  return total;
}

/** Without `inside`, the main thread's count for n iterations is taken from that for 2n, so start-up cancels. */
export async function instructionsPerIteration(
  command: (iterations: number) => readonly string[],
  options: CountOptions = {},
): Promise<number> {
  const { iterations = 100_000, inside } = options;
  const once = await countInstructions(command(iterations), options);
  const loop = inside ? once : (await countInstructions(command(2 * iterations), options)) - once;
  return loop / iterations;
}
