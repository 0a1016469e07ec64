// Hosts the tools of a running process, which has started this one. runtime/startup/own_host.cpp is its end.
import { writeSync } from 'node:fs';

import { host } from '../bridge/host.js';
import { runFinishCallbacks } from '../hooks/finish.js';
import { warn } from '../base/messages.js';
import { endLike, programEnd } from './program-end.js';
import { beginServing, claimOnlyProgram, hookTimeoutSeconds, stopServing } from './serving.js';
import { loadScripts } from './tools.js';

const STARTER_SOCKET = 3;

/** `tools` are those of HIPX_TOOLS. `setUp` registers hooks that come after theirs. */
export async function hostProgram(tools: readonly string[], setUp?: () => unknown): Promise<never> {
  claimOnlyProgram();
  const giveUpSeconds = hookTimeoutSeconds();
  // A scheduler sends these to every process of a job, and the program's clean-up still needs its hooks.
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM', 'SIGUSR1', 'SIGUSR2'] as const) {
    process.on(signal, () => undefined);
  }
  host().addon.followStarter(STARTER_SOCKET);
  await loadScripts(tools);
  await setUp?.();
  beginServing();
  writeSync(STARTER_SOCKET, `${host().path}\n`);

  const end = await programEnd();
  stopServing();
  // Nobody waits for this process after a kill, and nobody could interrupt it.
  if (end.status === null && giveUpSeconds > 0) {
    setTimeout(() => {
      warn(`the tools have not finished after ${giveUpSeconds} s (HIPX_HOOK_TIMEOUT sets this limit)`);
      endLike(end);
    }, giveUpSeconds * 1000).unref();
  }
  await runFinishCallbacks(end);
  return endLike(end);
}
