import { host } from '../bridge/host.js';
import type { ProgramEnd } from '../finish.js';
import { warn } from '../messages.js';
import { type Attachment, readAttachments } from './attachments.js';
import { programEnvironment } from './environment.js';
import { launch } from './launch.js';
import { programEnd } from './program-end.js';
import { beginServing, finishTools, stopServing } from './serving.js';
import { loadTools } from './tools.js';

export interface RunOptions {
  /** The program and its arguments. */
  readonly command: readonly string[];
  /** .ts, .js and .so files, in the order in which their hooks run. Those of HIPX_TOOLS follow. */
  readonly tools?: readonly string[];
  /** How many virtual GPUs to give it. */
  readonly vgpu?: number;
  /** Added to the program's environment. */
  readonly env?: NodeJS.ProcessEnv;
}

export interface RunResult extends ProgramEnd {
  readonly attachments: readonly Attachment[];
}

/**
 * Runs a program under its tools and under the hooks that are registered already, which come after theirs.
 * Resolves when it has ended and every `onFinish` has run. A process can run one program.
 */
export async function runProgram({ command, tools = [], vgpu, env }: RunOptions): Promise<RunResult> {
  const inherited = process.env.HIPX_TOOLS?.split(':').filter(Boolean) ?? [];
  const HIPX_TOOLS = await loadTools([...new Set([...tools, ...inherited])]);
  const server = host();
  beginServing();
  launch(
    command,
    programEnvironment({ ...process.env, ...env, HIPX_TOOLS, HIPX_CHANNEL: server.path }, vgpu),
  );
  const end = await programEnd();

  stopServing();
  const attachments = readAttachments(server);
  if (attachments.length === 0) {
    warn(
      `nothing was hooked: ${command[0]} loaded neither HIP nor HSA. \`hipx doctor -- PROGRAM\` tells more.`,
    );
  }
  await finishTools(end);
  return { ...end, attachments };
}

/** Runs slow work inside a hook, such as a compiler, without its being taken for a hang. */
export function withoutTimeLimit<T>(work: () => T): T {
  host().addon.pauseWatch(true);
  try {
    return work();
  } finally {
    host().addon.pauseWatch(false);
  }
}
