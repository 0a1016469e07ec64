import { printable } from '../sdk/ts/base/messages.js';
import { whileOutputIsOpen } from './trace/reading.js';
import { TextOutput } from '../sdk/ts/base/text-output.js';

/** Kernels' names are the program's text, and must not drive the terminal. */
export function printLines(lines: Iterable<string>): void {
  const output = TextOutput.to(1);
  whileOutputIsOpen(() => {
    try {
      for (const line of lines) output.add(`${printable(line)}\n`);
    } finally {
      output.flush();
    }
  });
}
