// Starts the program as this process's child, with all that it would have inherited without hipx.
import { join } from 'node:path';
import { getSystemErrorMap } from 'node:util';

import { HipxError } from '../base/error.js';
import { currentBuild } from '../base/installation.js';
import { loadAddon } from '../bridge/addon.js';
import { host } from '../bridge/host.js';
import { commandBytes, environmentBytes, type Inheritance, inheritance } from './inheritance.js';
import { LaunchError } from './launch-error.js';
import { isPipeOrSocket } from '../base/standard-streams.js';
import { temporaryFolderInUse } from './temporary-folder.js';

const FROM_A_SCRIPT: Inheritance = {
  descriptors: [0, 1, 2],
  ignoredSignals: 0n,
  blockedSignals: 0n,
  openFileLimit: 0,
};

export function launchError(program: string, errno: number): LaunchError {
  const [code, reason = `error ${-errno}`] = getSystemErrorMap().get(errno) ?? [];
  return code === 'ENOENT'
    ? new LaunchError(`cannot run ${program}: there is no such program`, 127)
    : new LaunchError(`cannot run ${program}: ${reason}`, 126);
}

/** The other end of a pipe must notice when the program closes it. hipx keeps only those that it writes to. */
function closeOwnEndsOfPipes(descriptors: readonly number[], command: readonly string[]): void {
  const ownWords = process.argv.slice(0, -command.length);
  const isOwn = (descriptor: number): boolean =>
    descriptor === 1 || descriptor === 2 || ownWords.some((word) => word.endsWith(`/fd/${descriptor}`));
  for (const descriptor of descriptors) {
    if (!isOwn(descriptor) && isPipeOrSocket(descriptor)) loadAddon().redirectToNull(descriptor);
  }
}

export function launch(command: readonly string[], env: NodeJS.ProcessEnv): void {
  const { addon, view, layout } = host();
  // A script may have printed already, for which Node makes a pipe non-blocking.
  if (!inheritance) for (const descriptor of FROM_A_SCRIPT.descriptors) addon.makeBlocking(descriptor);
  let pid: number;
  try {
    pid = addon.launch({
      ...(inheritance ?? FROM_A_SCRIPT),
      command: commandBytes(command),
      environment: environmentBytes(env),
      witness: join(currentBuild().prefix, 'lib/signal-witness'),
      temporaryFolder: temporaryFolderInUse() ?? '',
    });
  } catch (error) {
    throw new HipxError((error as Error).message);
  }
  if (pid < 0) throw launchError(command[0] ?? '', pid);
  view.setInt32(layout.lifeline.programPid, pid, true);
  closeOwnEndsOfPipes(inheritance?.descriptors ?? [], command);
}
