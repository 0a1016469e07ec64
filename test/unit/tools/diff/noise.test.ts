// What differs from run to run without meaning anything: unwritten memory, addresses and padding.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import { diff, type Memory, type Program } from './simulated-run.js';

describe('memory that nothing has written', () => {
  const step = fc.record({
    kind: fc.constantFrom('fill', 'upload', 'kernel', 'copy', 'download'),
    at: fc.nat(63),
    count: fc.nat(16),
    small: fc.boolean(),
  });

  it('is never a difference, and never hides one', () => {
    const property = fc.property(fc.array(step, { maxLength: 12 }), fc.nat(63), (steps, faultAt) => {
      const program =
        (hasFault: boolean): Program =>
        (run, isB) => {
          const [large, small] = [run.alloc(1024), run.alloc(320)];
          for (const { kind, at, count, small: isSmall } of steps) {
            const memory = isSmall ? small : large;
            if (kind === 'fill') run.fill(memory, count, 4 * at, 4 * count);
            if (kind === 'upload') run.upload(memory, new Float32Array(count).fill(at), 4 * at);
            if (kind === 'kernel')
              run.launch('write', [memory], () => memory.floats.fill(count, at, at + count));
            if (kind === 'copy') run.copy(large, small, 4 * at);
            if (kind === 'download') run.download(memory);
          }
          run.launch('last', [large, small], () => (large.floats[faultAt] = hasFault && isB ? 77 : 78));
          run.download(large);
        };
      expect(diff(program(false)).lines).toEqual(['Traces match exactly!']);
      expect(diff(program(true)).lines[0]).toContain(
        `(last): Arg 0: 1 float value differs (first: idx ${faultAt}: 78 vs 77)`,
      );
    });
    fc.assert(property, { seed: 8, numRuns: 100 });
  });

  it('is a difference where only one run writes it', () => {
    const { lines } = diff((run, isB) => {
      const out = run.alloc(40);
      run.launch('k', [out], () => out.floats.fill(1, 0, isB ? 10 : 8));
    });
    expect(lines[0]).toContain('2 float values differ (first: idx 8: 0 vs 1)');
  });

  it('may be filled in one run only', () => {
    const { verdict, lines } = diff((run, isB) => {
      const out = run.alloc(40);
      run.launch('look', [out]);
      if (isB) run.fill(out, 1);
      run.launch('k', [out], () => out.floats.fill(1, 0, 5));
      run.download(out);
    });
    expect(verdict).toBe('same');
    expect(lines).toContain('Note: only B has Fill #0 (40 bytes with 0x01)');
  });

  it('is named when a kernel may have read it', () => {
    const { lines } = diff((run, isB) => {
      const sum = run.alloc(4);
      if (!isB) run.fill(sum, 0);
      run.launch('add', [{ memory: sum, element: 'int32' }], () =>
        sum.bytes.writeInt32LE(sum.bytes.readInt32LE() + 1),
      );
    });
    expect(lines.slice(2, 4)).toEqual([
      '  If it reads memory that nothing had written, behind Arg 0, that is the cause.',
      '  Fill #0 (4 bytes with 0x00) is only in A, and wrote that memory there.',
    ]);
  });
});

describe('stored addresses', () => {
  function table(target: (x: Memory, y: Memory, isB: boolean) => number): string | undefined {
    return diff((run, isB) => {
      if (isB) run.alloc(64);
      const [x, y, pointers] = [run.alloc(64), run.alloc(64), run.alloc(16)];
      run.launch('use', [x, y]);
      run.upload(pointers, BigUint64Array.of(7n, BigInt(target(x, y, isB))));
      run.launch('gather', [{ memory: pointers, element: null }]);
    }).verdict;
  }

  it('are the same if they lead to the same place', () => {
    expect(table((x) => x.address + 8)).toBe('same');
    expect(table((_, y) => y.address + 64)).toBe('same');
  });

  it('differ if they lead elsewhere', () => {
    expect(table((x, _, isB) => x.address + (isB ? 4 : 8))).toBe('different');
    expect(table((x, y, isB) => (isB ? x : y).address)).toBe('different');
    expect(table((x, _, isB) => (isB ? 0 : x.address))).toBe('different');
  });
});

describe('a struct with other bytes', () => {
  const program =
    (matters: boolean): Program =>
    (run, isB) => {
      const out = run.alloc(4);
      const struct = Buffer.from(Int32Array.of(1, isB ? 3 : 2, 0, 0).buffer);
      run.launch('k', [out, struct], () => (out.floats[0] = matters && isB ? 3 : 2));
    };

  it('is only noted if it has no effect', () => {
    const { verdict, lines } = diff(program(false));
    expect(verdict).toBe('same');
    expect(lines.at(-1)).toContain('may be padding: Kernel #0 (k)');
  });

  it.each(['the output', 'other memory'])(
    'is only noted if in one run they look like an address in %s',
    (where) => {
      const { verdict, lines } = diff((run, isB) => {
        const [other, table, out] = [run.alloc(16), run.alloc(8), run.alloc(16)];
        const lookalike = { memory: where === 'the output' ? out : other, offset: 8, isInStruct: true };
        run.launch('k', [isB ? lookalike : Buffer.alloc(16), out, table], () => {
          out.floats.fill(1);
          new BigUint64Array(table.floats.buffer, table.floats.byteOffset, 1)[0] = BigInt(out.address);
        });
      });
      expect(verdict).toBe('same');
      expect(lines.at(-1)).toContain('may be padding: Kernel #0 (k)');
    },
  );

  it('is named if the outputs differ', () => {
    expect(diff(program(true)).lines[2]).toContain('Arg 1 differs at byte 4 (2 vs 3)');
  });
});
