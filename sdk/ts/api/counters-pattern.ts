// The regular expressions that choose which kernels are counted.
import { HipxError } from '../base/error.js';

/** Brackets may hold these classes, as in rocprofv3's patterns. JavaScript lacks them. */
const NAMED_CLASSES: Readonly<Record<string, string>> = {
  ...{ alpha: 'A-Za-z', upper: 'A-Z', lower: 'a-z', digit: '0-9', alnum: 'A-Za-z0-9', xdigit: '0-9A-Fa-f' },
  ...{
    space: '\\s',
    blank: ' \\t',
    punct: '!-/:-@[-`{-~',
    print: ' -~',
    graph: '!-~',
    cntrl: '\\0-\\x1f\\x7f',
  },
};

export function countersPattern(pattern: string): RegExp {
  try {
    return new RegExp(pattern.replace(/\[:(\w+):\]/g, (whole, name: string) => NAMED_CLASSES[name] ?? whole));
  } catch (error) {
    throw new HipxError(`the pattern for kernels: ${(error as Error).message}`);
  }
}
