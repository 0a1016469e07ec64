import { ensureBuilt } from '../setup/build.js';
import { MAX_VIRTUAL_GPUS } from '../setup/gpu.js';
import { refuse } from '../api/scalars.js';
import { host } from '../bridge/host.js';
import { type ProgramEnd, runFinishCallbacks } from '../hooks/finish.js';
import { HipxError } from '../base/error.js';
import { warn } from '../base/messages.js';
import { readAttachments } from './attachments.js';
import { programEnvironment } from './environment.js';
import { launch } from './launch.js';
import { programEnd } from './program-end.js';
import { beginServing, claimOnlyProgram, stopServing } from './serving.js';
import { loadTools, SCRIPT } from './tools.js';
import { reportUnhookedPrograms } from './unhooked-programs.js';

export interface RunOptions {
  /** The program and its arguments. */
  readonly command: readonly string[];
  /** .ts, .js and .so files, in the order in which their hooks run. Those of HIPX_TOOLS follow. */
  readonly tools?: readonly string[];
  /** How many virtual GPUs to give it, from 1 to 8. */
  readonly vgpu?: number;
  /** Added to the program's environment. */
  readonly env?: NodeJS.ProcessEnv;
  /** In seconds: before the TypeScript hooks begin, and for how long they then run. */
  readonly delay?: number;
  readonly duration?: number;
}

/** Node's timers reach no further. */
export const MAX_SECONDS = 1_000_000;

function isListOfWords(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((word) => typeof word === 'string' && !word.includes('\0'));
}

function check({ command, tools = [], vgpu = 1, env = {}, delay = 0, duration = 0 }: RunOptions): void {
  if (!isListOfWords(command) || !command[0])
    refuse('command', command, 'a list of a program and its arguments');
  if (!isListOfWords(tools)) refuse('tools', tools, 'a list of paths');
  if (!Number.isInteger(vgpu) || vgpu < 1 || vgpu > MAX_VIRTUAL_GPUS) {
    refuse('vgpu', vgpu, `from 1 to ${MAX_VIRTUAL_GPUS}`, RangeError);
  }
  for (const [name, seconds] of Object.entries({ delay, duration })) {
    if (typeof seconds !== 'number' || !(seconds >= 0 && seconds <= MAX_SECONDS))
      refuse(name, seconds, `from 0 to ${MAX_SECONDS} seconds`, RangeError);
  }
  const words = Object.entries(env).flatMap(([name, value = '']) => [name, value]);
  if (typeof env !== 'object' || !isListOfWords(words)) refuse('env', env, 'an object of strings');
}

function limitHooks(tools: string, { delay = 0, duration }: RunOptions): void {
  if (delay === 0 && duration === undefined) return;
  const compiled = tools.split(':').find((tool) => tool && !SCRIPT.test(tool));
  if (compiled)
    throw new HipxError(`a delay or a duration cannot suspend the C++ tool ${compiled}; attach it with -p`);
  const { addon } = host();
  addon.suspendHooks(delay > 0);
  setTimeout(() => addon.suspendHooks(false), 1000 * delay).unref();
  if (duration !== undefined) setTimeout(() => addon.suspendHooks(true), 1000 * (delay + duration)).unref();
}

/**
 * Runs a program under its tools and under the hooks that are registered already, which come after theirs.
 * Resolves when it has ended and every `onFinish` has run. A process can run one program.
 */
export async function runProgram(options: RunOptions): Promise<ProgramEnd> {
  check(options);
  claimOnlyProgram();
  await ensureBuilt({ vgpu: options.vgpu !== undefined });
  const { command, tools = [], vgpu, env } = options;
  const HIPX_TOOLS = await loadTools(tools);
  limitHooks(HIPX_TOOLS, options);
  const HIPX_CHANNEL = host().path;
  const stopCatching = beginServing();
  try {
    launch(command, programEnvironment({ ...process.env, ...env, HIPX_TOOLS, HIPX_CHANNEL }, vgpu));
    const end = await programEnd();

    stopServing();
    if (!reportUnhookedPrograms() && readAttachments().length === 0) {
      warn(
        `nothing was hooked: ${command[0]} loaded neither HIP nor HSA. \`hipx doctor -- PROGRAM\` tells more.`,
      );
    }
    await runFinishCallbacks(end);
    return end;
  } finally {
    host().addon.pauseWatch(true); // a script goes on
    stopCatching();
  }
}
