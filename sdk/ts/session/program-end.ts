// Learning how the program ended, and ending in the same way.
import { constants } from 'node:os';

import { describeFailure, warn } from '../base/messages.js';
import { noteToolFailure, ToolExit, toolStatus } from '../base/tool-status.js';
import { loadAddon } from '../bridge/addon.js';
import type { ProgramEnd } from '../hooks/finish.js';

/** A real-time signal has no name, and goes by its number: SIG34. */
function signalName(signal: number): NodeJS.Signals {
  const known = Object.entries(constants.signals).find(([, number]) => number === signal);
  return (known?.[0] ?? `SIG${signal}`) as NodeJS.Signals;
}

function signalNumber(name: NodeJS.Signals): number {
  return name in constants.signals ? constants.signals[name] : Number(name.slice('SIG'.length));
}

export function programEnd(): Promise<ProgramEnd> {
  return new Promise((resolve) => {
    loadAddon().onProgramEnd((status, signal) => {
      resolve({ status: status < 0 ? null : status, signal: signal === 0 ? null : signalName(signal) });
    });
  });
}

/**
 * Ends this process as the program ended, once the listeners for 'exit' have run. Only if the program succeeded
 * does a tool's status count.
 */
export function endLike({ status, signal }: ProgramEnd): never {
  const finalStatus = (): number => (status ?? 1) || toolStatus();
  for (const listener of process.listeners('exit')) {
    try {
      listener.call(process, finalStatus());
    } catch (error) {
      if (error instanceof ToolExit) continue;
      warn(describeFailure("a listener for 'exit' threw", error));
      noteToolFailure();
    }
  }
  return loadAddon().endNow(finalStatus(), signal ? signalNumber(signal) : 0);
}
