// Learning how the program ended, and ending in the same way.
import { constants } from 'node:os';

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

/** Ends this process as the program ended, once the listeners for 'exit' have run. */
export function endLike({ status, signal }: ProgramEnd): never {
  process.on('exit', (code) => loadAddon().endNow(code, signal ? signalNumber(signal) : 0));
  process.exit(status ?? 1);
}
