import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseCounterDefinitions } from '../../../codegen/counters/definitions.js';
import { toPostfix } from '../../../codegen/counters/expression.js';
import { counterTable, emitCounterTable } from '../../../codegen/counters/table.js';
import { builtInCounters } from '../../../codegen/data/counters.js';
import { CounterTable } from '../../../sdk/ts/api/counter-table.js';
import { HipxError } from '../../../sdk/ts/base/error.js';
import { scratchDir } from '../../support/scratch.js';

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

  it.for([
    ['reduce(A, max, [DIMENSION_XCC, DIMENSION_WGP])', 'A max/XCC max/WGP'],
    ['select(A+1, [DIMENSION_XCC=[0, 2:4], DIMENSION_SHADER_ENGINE=1])', 'A 1 + XCC=0,2,3,4 SHADER_ENGINE=1'],
    ['accumulate(A, LOW_RES)/accumulate(A, NONE)', 'A@LOW_RES A /'],
  ] as const)('turn %s into a formula', ([text, formula]) => {
    const expand = (name: string, resolution: string): string[] => [
      resolution === 'NONE' ? name : `${name}@${resolution}`,
    ];
    expect(toPostfix(text, expand).join(' ')).toBe(formula);
  });

  it.for([
    ['select(A, [DIMENSION_AID=[0]])', 'has DIMENSION_AID where'],
    ['select(A, [DIMENSION_XCC=[3:1]])', 'out of order'],
    ['select(A, [DIMENSION_XCC=[0:99999999999]])', 'above 1023'],
    ['select(A, [])', 'has ] where'],
    ['accumulate(A+1, HIGH_RES)', 'has + where'],
    ['accumulate(A, FAST)', 'has FAST where'],
    ['sqrt(A)', 'it needs sqrt()'],
  ] as const)('refuse %s', ([text, reason]) => {
    expect(() => toPostfix(text, () => ['1'])).toThrow(reason);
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

describe("ROCm's definitions", () => {
  it.for([['config.yaml'], ['counter_defs.yaml'], ['config.yaml', 'counter_defs.yaml']])(
    'are found in %s',
    (names) => {
      const text = (name: string): string =>
        `rocprofiler-sdk: { counters: [{ name: ${name[2]}, definitions: [{ architectures: [g], block: SQ, event: 1 }] }] }`;
      const root = scratchDir(
        Object.fromEntries(names.map((name) => [`share/rocprofiler-sdk/${name}`, text(name)])),
      );
      const table = new CounterTable(emitCounterTable(join(root, 'include'))[0]?.text ?? '');
      expect(table.offeredBy('g')).toMatchObject([{ name: names[0]?.[2] }]);
    },
  );

  it("accumulate with each architecture's own event", () => {
    const all = 'gfx906/gfx90a/gfx950/gfx1201';
    const table = tableOf(`
L: { architectures: { ${all}: { block: SQ, event: 5 } } }
A: { architectures: { ${all}: { expression: "accumulate(L, HIGH_RES)" } } }`);
    expect(all.split('/').map((gfx) => table.offeredBy(gfx)[0])).toMatchObject([
      { unavailable: expect.stringContaining('cannot do on this GPU') as string },
      { events: ['SQ:5:185'] },
      { events: ['SQ:5:200'] },
      { events: ['SQ:5:1'] },
    ]);
  });

  it('are read in their older shape, by name and architectures', () => {
    const table = tableOf(`
A: { description: "two\\tlines\\nof text", architectures: { gfx1/gfx2: { block: SQ, event: 4 } } }
B: { architectures: { gfx2: { expression: "reduce(A,sum)*simd_count" } } }`);
    expect(table.offeredBy('gfx1')).toMatchObject([
      { name: 'A', description: 'two lines of text', events: ['SQ:4'] },
    ]);
    expect(table.offeredBy('gfx2')).toMatchObject([{ name: 'A' }, { name: 'B', events: ['SQ:4'] }]);
  });

  it('mark a counter that is defined by itself or by nothing, and keep the others', () => {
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

  it('refuse a formula that doubles with each level', () => {
    const levels = [...Array(40).keys()].map(
      (n) => `L${n + 1}: { architectures: { g: { expression: L${n}+L${n} } } }`,
    );
    const table = tableOf(['L0: { architectures: { g: { block: SQ, event: 1 } } }', ...levels].join('\n'));
    expect(() => table.check(['L40'])).toThrow('too long a formula');
  });

  it('give a table or an error that names the file, whatever it holds', () => {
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

  it.for([
    ['gfx950', 'SQ:62'],
    ['gfx1151', 'SQ:58'],
    ['gfx1201', 'SQ:46'],
  ] as const)("has the numbers of AMD's definitions on %s", ([gfx, event]) => {
    expect(builtIn.offeredBy(gfx).find(({ name }) => name === 'SQ_INSTS_SALU')?.events).toEqual([event]);
  });

  it('is held to 8 SQ counters only where that is the limit, and an accumulated event takes two', () => {
    const define = (name: string, body: string): string =>
      `${name}: { architectures: { gfx942/gfx1201: { ${body} } } }`;
    const names = [...Array(8).keys()].map((event) => `E${event}`);
    const events = names.map((name, event) => define(name, `block: SQ, event: ${event}`));
    const table = tableOf([...events, define('A', 'expression: "accumulate(E0, HIGH_RES)"')].join('\n'));
    expect(() => table.check([...names.slice(0, 7), 'A'], 'gfx942')).not.toThrow();
    expect(() => table.check([...names, 'A'], 'gfx942')).toThrow('needs 9 SQ counters, and the GPU has 8');
    expect(() => table.check([...names, 'A'], 'gfx1201')).not.toThrow();
  });

  it('is refused if it is too large', () => {
    const table = tableOf(
      [0, 1, 2].map((n) => `G${n}: { architectures: { g: { block: GRBM, event: ${n} } } }`).join('\n'),
    );
    expect(() => table.check(['G0', 'G1', 'G2'])).toThrow('the set needs 3 GRBM counters, and the GPU has 2');
  });
});
