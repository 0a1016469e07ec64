import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseCounterDefinitions } from '../../../codegen/counters/definitions.js';
import { toPostfix } from '../../../codegen/counters/expression.js';
import { counterTable } from '../../../codegen/counters/table.js';
import { builtInCounters } from '../../../codegen/data/counters.js';
import { CounterTable } from '../../../sdk/ts/api/counter-table.js';
import { HipxError } from '../../../sdk/ts/base/error.js';

const seeded = { seed: 7, numRuns: 300 };
const OPERATORS: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
};

function evaluate(program: readonly string[]): number | undefined {
  const stack: number[] = [];
  for (const word of program) {
    const [a = NaN, b = NaN] = word in OPERATORS ? stack.splice(-2) : [];
    stack.push(OPERATORS[word]?.(a, b) ?? Number(word));
  }
  return stack.length === 1 ? stack[0] : undefined;
}

function tableOf(yaml: string): CounterTable {
  return new CounterTable(counterTable(parseCounterDefinitions(yaml, 'defs.yaml')));
}

describe('expressions', () => {
  it.for([
    ['1+2*3', 7],
    ['(1+2)*3', 9],
    ['8/4/2', 1],
    ['8-4-2', 2],
    ['2*-3 + 1.5e1', 9],
  ] as const)('give %s its usual meaning', ([text, value]) => {
    expect(evaluate(toPostfix(text, () => []))).toBe(value);
  });

  it('keep the value of any tree of operations', () => {
    const { tree } = fc.letrec<{ tree: { text: string; value: number } }>((tie) => ({
      tree: fc.oneof(
        { maxDepth: 5 },
        fc.integer({ min: 1, max: 99 }).map((value) => ({ text: String(value), value })),
        fc
          .tuple(tie('tree'), fc.constantFrom(...Object.entries(OPERATORS)), tie('tree'))
          .map(([a, [symbol, apply], b]) => ({
            text: `(${a.text} ${symbol}${b.text})`,
            value: apply(a.value, b.value),
          })),
      ),
    }));
    fc.assert(
      fc.property(tree, ({ text, value }) => Object.is(evaluate(toPostfix(text, () => [])), value)),
      seeded,
    );
  });

  it('give a well-formed program or a reason, whatever the text', () => {
    const text = fc
      .array(fc.constantFrom('1', 'A', '(', ')', '+', '-', '*', ',', ' ', '['))
      .map((parts) => parts.join(''));
    const isHandled = (expression: string): boolean => {
      try {
        return evaluate(toPostfix(expression, () => ['1'])) !== undefined;
      } catch (error) {
        return /^(its expression|it needs)/.test((error as Error).message);
      }
    };
    fc.assert(fc.property(text, isHandled), seeded);
  });
});

describe('counter_defs.yaml', () => {
  it('is read in its older shape, by name and architectures', () => {
    const table = tableOf(`
A: { description: "two\\tlines\\nof text", architectures: { gfx1/gfx2: { block: SQ, event: 4 } } }
B: { architectures: { gfx2: { expression: "reduce(A,sum)*simd_count" } } }`);
    expect(table.offeredBy('gfx1')).toMatchObject([
      { name: 'A', description: 'two lines of text', events: ['SQ:4'] },
    ]);
    expect(table.offeredBy('gfx2')).toMatchObject([{ name: 'A' }, { name: 'B', events: ['SQ:4'] }]);
  });

  it('marks a counter that is defined by itself or by nothing, and keeps the others', () => {
    const table = tableOf(`
A: { architectures: { g: { expression: B } } }
B: { architectures: { g: { expression: A+1 } } }
C: { architectures: { g: { expression: MISSING } } }
D: { architectures: { g: { block: SQ, event: 1 } } }`);
    expect(table.offeredBy('g').map(({ unavailable }) => unavailable)).toEqual([
      'A is defined by itself',
      'B is defined by itself',
      'it needs MISSING, which is not defined',
      undefined,
    ]);
  });

  it('refuses a formula that doubles with each level', () => {
    const levels = [...Array(40).keys()].map(
      (n) => `L${n + 1}: { architectures: { g: { expression: L${n}+L${n} } } }`,
    );
    const table = tableOf(['L0: { architectures: { g: { block: SQ, event: 1 } } }', ...levels].join('\n'));
    expect(() => table.check(['L40'])).toThrow('too long a formula');
  });

  it('gives a table or an error that names the file, whatever it holds', () => {
    const isHandled = (document: unknown): boolean => {
      try {
        return tableOf(JSON.stringify({ X: { architectures: { g: document } } })).offeredBy('g').length === 1;
      } catch (error) {
        return error instanceof HipxError && error.message.startsWith('cannot read defs.yaml');
      }
    };
    const body = fc.dictionary(
      fc.constantFrom('block', 'event', 'expression'),
      fc.jsonValue({ maxDepth: 1 }),
    );
    fc.assert(fc.property(fc.oneof(body, fc.jsonValue()), isHandled), seeded);
  });
});

describe('a set', () => {
  const builtIn = new CounterTable(counterTable(builtInCounters));

  it('may fill a block, sharing events with derived counters', () => {
    const names = builtIn.offeredBy('gfx90a').map(({ name }) => name);
    expect(names).toHaveLength(13);
    expect(() => builtIn.check(names, 'gfx90a')).not.toThrow();
  });

  it('is refused for an architecture that lacks one of its counters', () => {
    expect(() => builtIn.check(['SQ_INSTS_VMEM_RD'], 'gfx1100')).toThrow(
      'no counter SQ_INSTS_VMEM_RD on gfx1100',
    );
  });

  it('is refused if it is too large', () => {
    const table = tableOf(
      [0, 1, 2].map((n) => `G${n}: { architectures: { g: { block: GRBM, event: ${n} } } }`).join('\n'),
    );
    expect(() => table.check(['G0', 'G1', 'G2'])).toThrow('the set needs 3 GRBM counters, and the GPU has 2');
  });
});
