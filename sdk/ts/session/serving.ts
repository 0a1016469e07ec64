// What a host does for a program, whichever of the two started the other.
import { createRequire } from 'node:module';

import { HipxError } from '../base/error.js';
import { hasHost, host } from '../bridge/host.js';
import { describeFailure, warn } from '../base/messages.js';
import { useBlockingStreams } from '../base/standard-streams.js';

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

let hasProgram = false;

/** Whether hooks were registered for a program that was never started. */
export function hooksLackProgram(): boolean {
  return !hasProgram && hasHost();
}

export function claimOnlyProgram(): void {
  if (hasProgram) throw new HipxError('a process can run only one program; start a process for each');
  hasProgram = true;
}

function reportStrayFailure(error: unknown): void {
  warn(describeFailure('a tool threw outside its hooks', error));
}

/**
 * From now on neither a mistake in a tool nor a closed pipe costs the program its hooks, or its status. Gives the
 * function that leaves uncaught exceptions to Node again.
 */
export function beginServing(): () => void {
  useBlockingStreams(() => undefined);
  if (!host().addon.watch(hookTimeoutSeconds())) throw new HipxError('cannot start a thread');
  process.on('uncaughtException', reportStrayFailure);
  return () => process.off('uncaughtException', reportStrayFailure);
}

export function stopServing(): void {
  host().addon.close();
  host().deliverObserved();
}
