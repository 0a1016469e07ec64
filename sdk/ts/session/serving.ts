// What a host does for a program, whichever of the two started the other.
import { createRequire } from 'node:module';

import { HipxError } from '../../../setup/error.js';
import { host } from '../bridge/host.js';
import { type ProgramEnd, runFinishCallbacks } from '../finish.js';
import { describeFailure, warn } from '../messages.js';
import { useBlockingStreams } from './standard-streams.js';

const DEFAULT_HOOK_TIMEOUT_SECONDS = 30;

function isUnderDebugger(): boolean {
  if (![...process.execArgv, process.env.NODE_OPTIONS ?? ''].join(' ').includes('--inspect')) return false;
  return !!(createRequire(import.meta.url)('node:inspector') as typeof import('node:inspector')).url();
}

/** 0 means no limit. */
export function hookTimeoutSeconds(): number {
  const setting = process.env.HIPX_HOOK_TIMEOUT;
  // A breakpoint is no hang.
  if (!setting) return isUnderDebugger() ? 0 : DEFAULT_HOOK_TIMEOUT_SECONDS;
  if (Number(setting) >= 0) return Number(setting);
  throw new HipxError(`HIPX_HOOK_TIMEOUT must be a number of seconds, not ${JSON.stringify(setting)}`);
}

/** From now on neither a mistake in a tool nor a closed pipe costs the program its hooks, or its status. */
export function beginServing(): void {
  useBlockingStreams(() => undefined);
  process.on('uncaughtException', (error) => {
    warn(describeFailure('a tool threw outside its hooks', error));
  });
  host().addon.watch(hookTimeoutSeconds());
}

export function stopServing(): void {
  host().addon.close();
  host().deliverObserved();
}

/** Node would end with a status of its own if a callback waited for something that can no longer happen. */
export function finishTools(end: ProgramEnd): Promise<void> {
  return new Promise((resolve) => {
    const giveUp = (): void => {
      warn('an onFinish hook waits for a promise that can never settle');
      resolve();
    };
    process.once('beforeExit', giveUp);
    void runFinishCallbacks(end).then(() => {
      process.off('beforeExit', giveUp);
      resolve();
    });
  });
}
