import type { Command } from 'commander';

import { HipxError } from '../sdk/ts/base/error.js';

/** What each file in verbs/ exports. */
export interface Verb {
  /** Gives `command` its arguments, options and action. `program` is what follows `--`. */
  define(command: Command, program: readonly string[]): void;
  /** The exit status if hipx itself fails. 125 unless a verb has its own convention. */
  readonly failureStatus?: number;
}

export function missingProgram(command: Command): HipxError {
  return new HipxError(`name the program after "--": hipx ${command.name()} ${command.usage()}`);
}

/** The parser for an option that may be given several times. */
export function repeatable<T>(parse: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}
