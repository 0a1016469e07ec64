const MAX_TOKENS = 2000;
const REDUCTIONS = ['sum', 'avr', 'min', 'max'];

/**
 * Turns a derived counter's expression into postfix order: numbers, `+ - * /`, the reductions, and whatever
 * `expand` gives for each name. Throws, with the reason, for anything else.
 */
export function toPostfix(expression: string, expand: (name: string) => readonly string[]): string[] {
  const tokens: readonly string[] = expression.match(/\d+\.?\d*(?:e[+-]?\d+)?|\w+|\S/gi) ?? [];
  if (tokens.length > MAX_TOKENS) throw new Error(`its expression has more than ${MAX_TOKENS} parts`);
  let position = 0;

  const accept = (...wanted: string[]): string | undefined =>
    wanted.includes(tokens[position] ?? '') ? tokens[position++] : undefined;
  const unexpected = (): never => {
    throw new Error(`its expression has ${tokens[position] ?? 'an end'} where hipx does not expect it`);
  };
  const expect = (...wanted: string[]): string => accept(...wanted) ?? unexpected();

  function operand(): string[] {
    if (accept('-')) return ['0', ...operand(), '-'];
    if (accept('(')) return closed(sum());
    if (!/^\w/.test(tokens[position] ?? '')) unexpected();
    const word = tokens[position++] ?? '';
    if (/^\d/.test(word)) return [word];
    if (!accept('(')) return [...expand(word)];
    if (word !== 'reduce')
      throw new Error(`it needs ${word}(), which aqlprofile's extension table cannot give`);
    const reduced = sum();
    expect(',');
    return closed([...reduced, expect(...REDUCTIONS)]);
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
