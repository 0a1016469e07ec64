/** What the headers' object-like macros say, from `clang -E -dM`. */
export interface Macros {
  readonly numbers: ReadonlyMap<string, number>;
  /** From the name that a declaration really has to the one in the user's source. */
  readonly sourceNames: ReadonlyMap<string, string>;
}

export function parseMacros(dump: string): Macros {
  const numbers = new Map<string, number>();
  const sourceNames = new Map<string, string>();
  for (const [, name = '', body = ''] of dump.matchAll(/^#define (\w+) (.+)$/gm)) {
    const number = /^\(?(0x[\da-f]+|\d+)[ul]*\)?$/i.exec(body.trim())?.[1];
    if (number && Number.isSafeInteger(Number(number))) numbers.set(name, Number(number));
    else if (/^hip\w+$/.test(body) && /^R\d+$/.test(body.replace(name, ''))) sourceNames.set(body, name);
  }
  return { numbers, sourceNames };
}
