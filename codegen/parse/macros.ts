import { revisionSuffix } from '../data/notes.js';

/** What the headers' object-like macros say, from `clang -E -dM`. */
export interface Macros {
  readonly numbers: ReadonlyMap<string, number>;
  /** From the name that a declaration really has to the one in the user's source. */
  readonly sourceNames: ReadonlyMap<string, string>;
  /** Every macro that stands for one other name, such as mpz_mul for __gmpz_mul. */
  readonly aliases: ReadonlyMap<string, string>;
}

/** NaN for what is no literal. A cast to any type but `int` might change the value. */
function integerIn(text: string): number {
  const [, sign, digits = 'NaN'] = /^\(?(?:\(int\))?(-)?(0x[\da-f]+|\d+)[ul]*\)?$/i.exec(text) ?? [];
  return (sign ? -1 : 1) * Number(digits.replace(/^0(?=\d)/, '0o'));
}

export function parseMacros(dump: string): Macros {
  const numbers = new Map<string, number>();
  const sourceNames = new Map<string, string>();
  const aliases = new Map<string, string>();
  for (const [, name = '', body = ''] of dump.matchAll(/^#define (\w+) (.+)$/gm)) {
    const number = integerIn(body.trim());
    if (Number.isSafeInteger(number)) numbers.set(name, number);
    else if (body !== name && body.replace(revisionSuffix, '') === name) sourceNames.set(body, name);
    if (/^[A-Za-z_]\w*$/.test(body.trim())) aliases.set(name, body.trim());
  }
  return { numbers, sourceNames, aliases };
}
