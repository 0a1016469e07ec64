import { HipxError } from '../sdk/ts/base/error.js';
import { printable } from '../sdk/ts/base/messages.js';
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

/** Throws the error again, unless it only says that the reader has left, as in `hipx show DIR | head`. */
export function ignoreClosedOutput(error: unknown): void {
  const { code, syscall, message } = error as NodeJS.ErrnoException;
  if (code !== 'EPIPE')
    throw syscall === 'write' ? new HipxError(`cannot write the output: ${message}`) : error;
}
