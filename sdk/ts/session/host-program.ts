// Hosts the tools of a running process, which has started this one. runtime/startup/own_host.cpp is its end.
import { writeSync } from 'node:fs';

import { host } from '../bridge/host.js';
import { runFinishCallbacks } from '../hooks/finish.js';
import { interceptExit } from '../base/tool-status.js';
import { endLike, programEnd } from './program-end.js';
import { beginServing, claimOnlyProgram, stopServing, whileToolsLoad } from './serving.js';
import { loadScripts } from './tools.js';

const STARTER_SOCKET = 3;

/** `tools` are those of HIPX_TOOLS. `setUp` registers hooks that come after theirs. */
export async function hostProgram(tools: readonly string[], setUp?: () => unknown): Promise<never> {
  claimOnlyProgram();
  interceptExit();
  // A scheduler sends these to every process of a job, and the program's clean-up still needs its hooks.
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM', 'SIGUSR1', 'SIGUSR2'] as const) {
    process.on(signal, () => undefined);
  }
  host().addon.followStarter(STARTER_SOCKET);
  await whileToolsLoad(() => loadScripts(tools));
  await setUp?.();
  beginServing();
  writeSync(STARTER_SOCKET, `${host().path}\n`);

  const end = await programEnd();
  stopServing();
  await runFinishCallbacks(end);
  return endLike(end);
}
