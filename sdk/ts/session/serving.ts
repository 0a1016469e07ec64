// What a host does for a program, whichever of the two started the other.
import { HipxError } from '../base/error.js';
import { hasHost, host } from '../bridge/host.js';
import { describeFailure, warn } from '../base/messages.js';
import { useBlockingStreams } from '../base/standard-streams.js';
import { awaitTool, NeverSettles, noteToolFailure, ToolExit } from '../base/tool-status.js';

const DEFAULT_HOOK_TIMEOUT_SECONDS = 30;
/** Compiling a tool counts as loading it. */
const LEAST_LOADING_SECONDS = 5;
const TICK_MS = 250;

function isUnderDebugger(): boolean {
  if (![...process.execArgv, process.env.NODE_OPTIONS ?? ''].join(' ').includes('--inspect')) return false;
  return !!process.getBuiltinModule('node:inspector').url();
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

/** A tool may have reason to wait before the program starts, so only a limit that the user has set applies. */
function limitLoading(fail: (error: Error) => void): NodeJS.Timeout | undefined {
  const seconds = process.env.HIPX_HOOK_TIMEOUT ? hookTimeoutSeconds() : 0;
  if (seconds === 0) return undefined;
  // Ticks are counted, so that neither a suspended job nor a tool's own slow work uses up the time.
  let ticks = 0;
  return setInterval(() => {
    if (++ticks * TICK_MS < 1000 * Math.max(seconds, LEAST_LOADING_SECONDS)) return;
    fail(new HipxError(`a tool's top-level await has not settled (HIPX_HOOK_TIMEOUT sets this limit)`));
  }, TICK_MS).unref();
}

/** Throws a HipxError for whatever keeps the tools from loading, so that the program is not run without them. */
export async function whileToolsLoad(load: () => Promise<unknown>): Promise<void> {
  let fail: (error: Error) => void = () => undefined;
  const failed = new Promise((_, reject) => (fail = reject));
  const timer = limitLoading(fail);
  process.on('uncaughtException', fail);
  try {
    await awaitTool(() => Promise.race([failed, load()]));
  } catch (error) {
    if (error instanceof HipxError) throw error;
    if (error instanceof NeverSettles) throw new HipxError('a tool awaits a promise that can never settle');
    throw new HipxError(
      `${describeFailure('', error)}${error instanceof ToolExit ? ' before the program had started' : ''}`,
    );
  } finally {
    clearInterval(timer);
    process.off('uncaughtException', fail);
  }
}

let hasToldOfExit = false;

function reportStrayFailure(error: unknown): void {
  if (!(error instanceof ToolExit)) {
    warn(describeFailure('a tool threw outside its hooks', error));
    noteToolFailure();
  } else if (!hasToldOfExit) {
    warn(`${describeFailure('', error)}, but hipx itself goes on`);
    hasToldOfExit = true;
  }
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
  const { addon, view, layout } = host();
  addon.close();
  hasToldOfExit = true; // the program has ended
  if (view.getUint32(layout.lifeline.hasToolFailed, true) !== 0) noteToolFailure();
  host().deliverObserved();
}
