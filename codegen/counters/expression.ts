const MAX_TOKENS = 2000;
const REDUCTIONS = ['sum', 'avr', 'min', 'max'];
const RESOLUTIONS = ['NONE', 'LOW_RES', 'HIGH_RES'] as const;
const DIMENSION_PREFIX = 'DIMENSION_';
const DIMENSIONS = ['XCC', 'INSTANCE', 'SHADER_ENGINE', 'SHADER_ARRAY', 'WGP'];
const MAX_INDEX = 1023;

export type Resolution = (typeof RESOLUTIONS)[number];

/** Gives the formula of a name. `resolution` is that of an `accumulate()` around it. */
export type Expand = (name: string, resolution: Resolution) => readonly string[];

/**
 * Turns a derived counter's expression, in rocprofiler-sdk's language, into a formula of counters.tsv. Throws, with
 * the reason, for what it cannot.
 */
export function toPostfix(expression: string, expand: Expand): string[] {
  const tokens: readonly string[] = expression.match(/\d+\.?\d*(?:e[+-]?\d+)?|\w+|\S/gi) ?? [];
  if (tokens.length > MAX_TOKENS) throw new Error(`its expression has more than ${MAX_TOKENS} parts`);
  let position = 0;

  const accept = <Token extends string>(...wanted: Token[]): Token | undefined => {
    const found = wanted.find((each) => each === tokens[position]);
    if (found) position++;
    return found;
  };
  const unexpected = (): never => {
    throw new Error(`its expression has ${tokens[position] ?? 'an end'} where hipx does not expect it`);
  };
  const expect = <Token extends string>(...wanted: Token[]): Token => accept(...wanted) ?? unexpected();
  const matching = (pattern: RegExp): string =>
    pattern.test(tokens[position] ?? '') ? (tokens[position++] ?? '') : unexpected();

  function operand(): string[] {
    if (accept('-')) return ['0', ...operand(), '-'];
    if (accept('(')) return closed(sum());
    const word = matching(/^\w/);
    if (/^\d/.test(word)) return [word];
    if (!accept('(')) return [...expand(word, 'NONE')];
    if (word === 'reduce') return closed(reduction());
    if (word === 'select') return closed(selection());
    if (word === 'accumulate') return closed(accumulation());
    throw new Error(`it needs ${word}(), which hipx does not know`);
  }

  /** reduce(X, sum), or reduce(X, sum, [DIMENSION_XCC, DIMENSION_WGP]) */
  function reduction(): string[] {
    const program = sum();
    expect(',');
    const how = expect(...REDUCTIONS);
    return [...program, ...(accept(',') ? list(() => `${how}/${dimension()}`) : [how])];
  }

  /** select(X, [DIMENSION_XCC=[0], DIMENSION_WGP=[0, 2:3]]). Older files write one index without brackets. */
  function selection(): string[] {
    const program = sum();
    expect(',');
    const choice = (): string => {
      const name = dimension();
      expect('=');
      return `${name}=${(tokens[position] === '[' ? list(range).flat() : range()).join(',')}`;
    };
    return [...program, ...list(choice)];
  }

  /** accumulate(SQ_LEVEL_WAVES, HIGH_RES) */
  function accumulation(): string[] {
    const name = matching(/^[a-z_]/i);
    expect(',');
    return [...expand(name, expect(...RESOLUTIONS))];
  }

  function dimension(): string {
    return expect(...DIMENSIONS.map((name) => DIMENSION_PREFIX + name)).slice(DIMENSION_PREFIX.length);
  }

  function range(): number[] {
    const first = Number(matching(/^\d+$/));
    const last = accept(':') ? Number(matching(/^\d+$/)) : first;
    if (last < first || last > MAX_INDEX)
      throw new Error(`its expression has an index that is out of order, or above ${MAX_INDEX}`);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  }

  function list<Item>(item: () => Item): Item[] {
    expect('[');
    const items = [item()];
    while (accept(',')) items.push(item());
    expect(']');
    return items;
  }

  function closed(program: string[]): string[] {
    expect(')');
    return program;
  }

  function chain(next: () => string[], ...operators: string[]): string[] {
    const program = next();
    for (let operator; (operator = accept(...operators));) program.push(...next(), operator);
    return program;
  }

  function sum(): string[] {
    return chain(() => chain(operand, '*', '/'), '+', '-');
  }

  const program = sum();
  if (position < tokens.length) unexpected();
  return program;
}
