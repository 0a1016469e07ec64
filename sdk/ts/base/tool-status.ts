// What tools may do to the command's status: turn the program's success into a failure, and nothing else.
import { HIPX_FAILED } from './error.js';

/** Thrown in place of `process.exit`, to end the tool's code as that would. */
export class ToolExit extends Error {
  constructor(status: number) {
    super(`process.exit(${status}) was called`);
  }
}

/** Node's own, for hipx's use. */
export const exitNow = process.exit.bind(process);

let wanted = 0;
const exitListeners = new Set<(exit: ToolExit) => void>();

/** A status has eight bits, and one that is not 0 must not become so. */
function statusFrom(code: unknown): number {
  const number = Number(code ?? 0);
  return number === 0 ? 0 : number & 0xff || 1;
}

export function noteToolFailure(): void {
  wanted ||= HIPX_FAILED;
}

/** The first that a tool asked for by `process.exit`, or caused; else 0. */
export const askedStatus = (): number => wanted;

/** The same, or else the one in `process.exitCode`. */
export function toolStatus(): number {
  return wanted || statusFrom(process.exitCode);
}

/** From now on `process.exit` does not end this process, which has yet to learn how the program ends. */
export function interceptExit(): void {
  process.exit = (code) => {
    const status = statusFrom(code ?? process.exitCode);
    wanted ||= status;
    const exit = new ToolExit(status);
    for (const listener of exitListeners) listener(exit);
    throw exit;
  };
}

export class NeverSettles extends Error {}

/**
 * Awaits a tool's code. Throws a ToolExit if any of it calls `process.exit` meanwhile, and NeverSettles if nothing
 * is left that could end the wait, where Node would end with status 0.
 */
export async function awaitTool(run: () => unknown): Promise<void> {
  let interrupt: (reason: Error) => void = () => undefined;
  const interrupted = new Promise((_, reject) => (interrupt = reject));
  // Only if its loop has run again does Node give the next 'beforeExit'.
  const giveUp = (): unknown => setImmediate(interrupt, new NeverSettles());
  exitListeners.add(interrupt);
  process.once('beforeExit', giveUp);
  try {
    await Promise.race([interrupted, Promise.resolve().then(run)]);
  } finally {
    exitListeners.delete(interrupt);
    process.off('beforeExit', giveUp);
  }
}
