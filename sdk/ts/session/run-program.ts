import { ensureBuilt } from '../setup/build.js';
import { MAX_VIRTUAL_GPUS } from '../setup/gpu.js';
import { refuse } from '../api/scalars.js';
import { host } from '../bridge/host.js';
import { type ProgramEnd, runFinishCallbacks } from '../hooks/finish.js';
import { warn } from '../base/messages.js';
import { readAttachments } from './attachments.js';
import { programEnvironment } from './environment.js';
import { launch } from './launch.js';
import { programEnd } from './program-end.js';
import { beginServing, claimOnlyProgram, stopServing } from './serving.js';
import { loadTools } from './tools.js';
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
}

function isListOfWords(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((word) => typeof word === 'string' && !word.includes('\0'));
}

function check({ command, tools = [], vgpu = 1, env = {} }: RunOptions): void {
  if (!isListOfWords(command) || !command[0])
    refuse('command', command, 'a list of a program and its arguments');
  if (!isListOfWords(tools)) refuse('tools', tools, 'a list of paths');
  if (!Number.isInteger(vgpu) || vgpu < 1 || vgpu > MAX_VIRTUAL_GPUS) {
    refuse('vgpu', vgpu, `from 1 to ${MAX_VIRTUAL_GPUS}`, RangeError);
  }
  const words = Object.entries(env).flatMap(([name, value = '']) => [name, value]);
  if (typeof env !== 'object' || !isListOfWords(words)) refuse('env', env, 'an object of strings');
}

/**
 * Runs a program under its tools and under the hooks that are registered already, which come after theirs.
 * Resolves when it has ended and every `onFinish` has run. A process can run one program.
 */
export async function runProgram(options: RunOptions): Promise<ProgramEnd> {
  check(options);
  claimOnlyProgram();
  await ensureBuilt();
  const { command, tools = [], vgpu, env } = options;
  const HIPX_TOOLS = await loadTools(tools);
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
