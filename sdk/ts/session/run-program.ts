import { url as inspectorUrl } from 'node:inspector';

import { HipxError } from '../../../setup/error.js';
import { host } from '../bridge/host.js';
import { type ProgramEnd, runFinishCallbacks } from '../finish.js';
import { describeFailure, warn } from '../messages.js';
import { type Attachment, readAttachments } from './attachments.js';
import { programEnvironment } from './environment.js';
import { launch } from './launch.js';
import { loadTools } from './tools.js';

const DEFAULT_HOOK_TIMEOUT_SECONDS = 30;

export interface RunOptions {
  /** The program and its arguments. */
  readonly command: readonly string[];
  /** .ts, .js and .so files, in the order in which their hooks run. */
  readonly tools?: readonly string[];
  /** How many virtual GPUs to give it. */
  readonly vgpu?: number;
  /** Added to the program's environment. */
  readonly env?: NodeJS.ProcessEnv;
}

export interface RunResult extends ProgramEnd {
  readonly attachments: readonly Attachment[];
}

function hookTimeoutSeconds(): number {
  const setting = process.env.HIPX_HOOK_TIMEOUT;
  // A breakpoint is no hang.
  if (!setting) return inspectorUrl() ? 0 : DEFAULT_HOOK_TIMEOUT_SECONDS;
  if (Number(setting) >= 0) return Number(setting);
  throw new HipxError(`HIPX_HOOK_TIMEOUT must be a number of seconds, not ${JSON.stringify(setting)}`);
}

/**
 * Runs a program under its tools and under the hooks that are registered already, which come after theirs.
 * Resolves when it has ended and every `onFinish` has run. A process can run one program.
 */
export async function runProgram({ command, tools = [], vgpu, env }: RunOptions): Promise<RunResult> {
  const giveUpSeconds = hookTimeoutSeconds();
  const HIPX_TOOLS = await loadTools(tools);
  const server = host();
  // A mistake in a tool's timer must not cost the program its hooks, nor its status.
  process.on('uncaughtException', (error) => {
    warn(describeFailure('a tool threw outside its hooks', error));
  });

  const environment = programEnvironment(
    { ...process.env, ...env, HIPX_TOOLS, HIPX_CHANNEL: server.path },
    vgpu,
  );
  const { pid, ended } = await launch(command, environment);
  server.addon.watch(pid, giveUpSeconds);
  const end = await ended;

  server.addon.close();
  server.deliverObserved();
  const attachments = readAttachments(server);
  if (attachments.length === 0) {
    warn(
      `nothing was hooked: ${command[0]} loaded neither HIP nor HSA. \`hipx doctor -- PROGRAM\` tells more.`,
    );
  }
  await runFinishCallbacks(end);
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
