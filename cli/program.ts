// What the verbs that start a program have in common.
import { type Command, InvalidArgumentError, Option } from 'commander';

import { HipxError } from '../sdk/ts/base/error.js';
import { interceptExit } from '../sdk/ts/base/tool-status.js';
import { type ProgramEnd, type RunOptions, runProgram } from '../sdk/ts/core.js';
import { ensureBuilt } from '../sdk/ts/setup/build.js';
import { findPhysicalGpu, MAX_VIRTUAL_GPUS, VIRTUAL_TARGETS, virtualGfx } from '../sdk/ts/setup/gpu.js';
import { buildWithHsa } from '../sdk/ts/setup/platform.js';
import { checkRunnable } from './runnable.js';
import { missingProgram } from './verb.js';
import type { WindowOptions } from './window.js';

export interface ProgramOptions {
  readonly vgpu?: number;
}

function parseGpuCount(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_VIRTUAL_GPUS) return Number(text);
  throw new InvalidArgumentError(`It must be from 1 to ${MAX_VIRTUAL_GPUS}.`);
}

/** The flag only sets the variable, which both hipx and the program read. */
function chooseTarget(command: Command): void {
  const { vgpu, vgpuGfx } = command.opts<ProgramOptions & { vgpuGfx?: string }>();
  if (vgpuGfx && !vgpu) throw new HipxError('--vgpu-gfx chooses among virtual GPUs; add --vgpu');
  if (vgpu) process.env.HIPX_VGPU_GFX = vgpuGfx ?? virtualGfx();
}

export function addProgramOptions(command: Command): Command {
  const vgpu = new Option('--vgpu <N>', 'run on N virtual GPUs; on one if N is left out').argParser(
    parseGpuCount,
  );
  vgpu.flags = '--vgpu[=N]';
  const gfx = new Option(
    '--vgpu-gfx <NAME>',
    `which GPU the virtual one is; ${VIRTUAL_TARGETS[0]} by default`,
  );
  return command.addOption(vgpu).addOption(gfx.choices(VIRTUAL_TARGETS)).hook('preAction', chooseTarget);
}

/** That of the GPU which the program would get, if there is one. */
export function architectureFor({ vgpu }: ProgramOptions): string | undefined {
  return vgpu ? virtualGfx() : findPhysicalGpu()?.gfx;
}

/** Call this before registering a hook or replacing a file: it makes sure that there is a program, and a build. */
export async function prepareToRun(command: Command, program: readonly string[]): Promise<void> {
  const { pid, delay } = command.opts<WindowOptions>();
  if (pid === undefined) {
    if (!program[0]) throw missingProgram(command);
    checkRunnable(program[0]);
  } else {
    if (program.length > 0) throw new HipxError('-p attaches to a running process, so name no program');
    (await import('../sdk/ts/session/attach/attach-program.js')).checkAttachable(pid, !delay);
  }
  const vgpu = command.opts<ProgramOptions>().vgpu !== undefined;
  await ensureBuilt({ vgpu });
  if (vgpu) buildWithHsa('--vgpu');
  interceptExit();
}

/** Runs the program, or with a `pid` attaches to it, at most `until` then. Having detached counts as success. */
export async function runOrAttach(
  options: RunOptions & WindowOptions,
  until?: AbortSignal,
): Promise<ProgramEnd> {
  const { pid } = options;
  if (pid === undefined) return runProgram(options);
  await (
    await import('../sdk/ts/session/attach/attach-program.js')
  ).attachProgram({ ...options, pid, until });
  return { status: 0, signal: null };
}
