import { printable } from '../sdk/ts/base/messages.js';
import { ignoreClosedOutput } from './trace/reading.js';
import { TextOutput } from '../sdk/ts/base/text-output.js';

/** Kernels' names are the program's text, and must not drive the terminal. */
export function printLines(lines: Iterable<string>): void {
  const output = TextOutput.to(1);
  try {
    try {
      for (const line of lines) output.add(`${printable(line)}\n`);
    } finally {
      output.flush();
    }
  } catch (error) {
    ignoreClosedOutput(error);
  }
}
