import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';

import { compareRecordings, type CompareOptions } from '../../../../sdk/ts/tools.js';
import { parseIgnoreRule } from '../../../../sdk/ts/tools/diff/ignoring.js';
import { scratchDir } from '../../../support/scratch.js';
import { type Memory, type Program, recordBoth, SimulatedRun } from './simulated-run.js';

function compare(
  program: Program,
  options?: CompareOptions,
): ReturnType<typeof compareRecordings> & { text: string } {
  const comparison = compareRecordings(...recordBoth(program), options);
  return { ...comparison, text: [...comparison.lines()].join('\n') };
}

const at = (memory: Memory, index: number): { memory: Memory; offset: number } => ({
  memory,
  offset: 4 * index,
});

describe('in a pool, without probes', () => {
  /** Floats 0, 2 and 4 are weights, of which 2 is never used. Each layer multiplies float 8 by one. */
  const layers =
    (changed: number): Program =>
    (run, isB) => {
      const pool = run.alloc(64);
      run.fill(pool, 0);
      for (const index of [0, 2, 4, 8])
        run.upload(pool, Float32Array.of(isB && index === changed ? 3 : 2), 4 * index);
      for (const index of [0, 4, 0])
        run.launch('layer', [at(pool, index), at(pool, 8)], () =>
          pool.floats.set([(pool.floats[8] ?? 0) * (pool.floats[index] ?? 0)], 8),
        );
    };

  it('names the kernel that was given the changed weight, and the first output', () => {
    expect(compare(layers(4)).text.split('\n\n').slice(0, 2).join('\n')).toBe(
      `First divergence: Copy #2 (host to device, 4 bytes): 1 float value differs (first: idx 0: 2 vs 3)
  The first kernel to be given that memory is Kernel #1 (layer), as Arg 0.
  The first output to differ is Arg 1 of Kernel #1 (layer): 1 float value differs (first: idx 0: 8 vs 12)
How the error grows, in the 2 outputs that differ:
  Values   Largest error  Relative  Output
  1 float  4              0.33      Kernel #1 (layer): Arg 1
  1 float  8              0.33      Kernel #2 (layer): Arg 1`,
    );
    expect(compare(layers(4)).text).toMatch(
      /\nInputs that differ with no effect on any output:\n\nKernel #0 \(layer\)\n/,
    );
  });

  it('leaves a weight that nothing used out of the verdict only when asked', () => {
    expect(compare(layers(2))).toMatchObject({ verdict: 'different', outputs: [] });
    expect(compare(layers(2)).text).toContain('No output differs for it; --outputs-only');
    const lenient = compare(layers(2), { outputsOnly: true });
    expect(lenient).toMatchObject({ verdict: 'same', firstDivergence: null, differences: [] });
    expect(lenient.text).toMatch(
      /^Outputs match\.\n\nInputs that differ with no effect on any output:\n\nCopy #1 /,
    );
    expect(compare(layers(4), { outputsOnly: true, first: true }).firstDivergence?.operation?.number).toBe(2);
  });
});

it('blames a copy if and only if its difference reaches an output, in any flow of data', () => {
  const slot = fc.nat(3);
  const step = fc.tuple(fc.constantFrom('upload', 'copy', 'add', 'download'), slot, slot, fc.nat(3));
  const property = fc.property(fc.array(step, { minLength: 1, maxLength: 12 }), (steps) => {
    // For each slot, the upload whose other value it holds.
    const taint = new Array<number | undefined>(4).fill(undefined);
    let [copies, expected]: [number, number | undefined] = [0, undefined];
    for (const [kind, to, from, luck] of steps) {
      if (kind === 'add' || kind === 'download') expected ??= taint[from];
      if (kind !== 'download')
        taint[to] = kind === 'upload' ? (luck === 0 ? copies : undefined) : taint[from];
      if (kind !== 'add') copies++;
    }
    const program: Program = (run, isB) => {
      const slots = Array.from({ length: 4 }, () => run.alloc(4));
      for (const memory of slots) run.fill(memory, 0);
      for (const [index, [kind, to, from, luck]] of steps.entries()) {
        const [target, source] = [slots[to] as Memory, slots[from] as Memory];
        if (kind === 'upload') run.upload(target, Float32Array.of(index + (isB && luck === 0 ? 0.5 : 0)));
        else if (kind === 'copy') run.copy(target, source);
        else if (kind === 'download') run.download(source);
        else
          run.launch('add', [source, target], () =>
            target.floats.set([(source.floats[0] ?? 0) + 100 * (index + 1)]),
          );
      }
    };
    const { verdict, firstDivergence } = compare(program, { outputsOnly: true });
    expect(verdict === 'different').toBe(expected !== undefined);
    // Without probes, memory that a kernel only overwrites looks like an input.
    const overwritesTaint = steps.some(([kind, to, from]) => kind === 'add' && to !== from);
    if (!overwritesTaint) expect(firstDivergence?.operation?.number).toBe(expected);
  });
  fc.assert(property, { seed: 18, numRuns: 150 });
});

it('does not let padding that was uploaded take the blame from a kernel', () => {
  const { text, withoutEffect } = compare((run, isB) => {
    const [table, out] = [run.alloc(8), run.alloc(4)];
    run.upload(table, Uint8Array.of(1, isB ? 7 : 0));
    run.launch('wrong', [out, Buffer.alloc(16, isB ? 1 : 2)], () => out.floats.set([isB ? 1 : 2]));
    run.launch('next', [out, Buffer.alloc(16, isB ? 1 : 2)]);
  });
  expect(text).toMatch(/^First divergence: Kernel #0 \(wrong\)/);
  expect(text.match(/May be padding|Config differences/g)).toEqual(['May be padding']);
  expect(withoutEffect.map(({ kind }) => kind)).toEqual(['copy', 'kernel']);
});

it('sums a long run up by where the error jumps, and where it stops being finite', () => {
  const errorAt = (step: number): number => (step >= 70 ? NaN : step >= 40 ? 0.5 : 2 ** -20);
  const { text, outputs } = compare((run, isB) => {
    const memory = run.alloc(8);
    for (let step = 0; step < 100; step++)
      run.launch('step', [memory], () =>
        memory.floats.set([step, 1 + (isB ? errorAt(step) : 0) + step * 2 ** -10]),
      );
  });
  const rows = text.split('\n\n')[1]?.split('\n') ?? [];
  expect([rows[0], rows.length]).toEqual(['How the error grows, in 8 of the 100 outputs that differ:', 10]);
  expect(rows.join('\n')).toMatch(
    /9\.5e-7 +Kernel #0 [^]* 0\.5 +0\.32 +Kernel #40 [^]*#70 .*1 not finite[^]*#99 /,
  );
  expect(outputs[40]).toMatchObject({ number: 40, argument: 0, largestError: 0.5, nonFinite: 0 });
});

describe('--ignore', () => {
  /** `ns::timed` is given a seed and a tag that differ, and writes a time that does, which is copied back. */
  const program =
    (isWrong = false): Program =>
    (run, isB) => {
      const [seed, clock, out] = [run.alloc(4), run.alloc(4), run.alloc(4)];
      run.upload(seed, Float32Array.of(isB ? 1 : 2));
      run.launch('ns::timed', [seed, clock, out, isB ? 1 : 2], () => {
        clock.floats.set([isB ? 5 : 6]);
        out.floats.set([isB && isWrong ? 8 : 9]);
      });
      run.download(clock);
      run.launch('use', [out]);
      if (isB) run.launch('log', [out]);
    };
  const parts = ['ns::timed:0', 'timed:1', '3', 'log'];

  it('leaves out kernels and arguments, with the copies that serve only them', () => {
    for (const ignore of [parts, ['timed', 'log']]) {
      const { text, verdict, unusedIgnores } = compare(program(), { ignore });
      expect([verdict, text.split('\n')[0], unusedIgnores]).toEqual([
        'same',
        'Traces match, apart from what is ignored.',
        [],
      ]);
      expect(text).toContain('differences are ignored in Copy #0');
    }
  });

  it.each(parts)('leaves out no more than it is told to (without %s)', (missing) => {
    expect(compare(program(), { ignore: parts.filter((each) => each !== missing) }).verdict).toBe(
      'different',
    );
  });

  it('still shows what an ignored kernel has left for others', () => {
    expect(compare(program(true), { ignore: parts }).text).toMatch(
      /^First divergence: Kernel #0 \(ns::timed\): Arg 2/,
    );
    expect(compare(program(true), { ignore: ['timed', 'log'] }).text).toMatch(
      /^First divergence: input of Kernel #1 \(use\).*\n {2}Kernel #0 \(ns::timed\) wrote this memory, and is ignored/,
    );
  });

  it('never calls two runs the same of which nothing is left', () => {
    const onlyKernel: Program = (run) => run.launch('k', []);
    expect(compare(onlyKernel, { ignore: ['k'] })).toMatchObject({ verdict: 'incomplete', empty: true });
    expect(compare((run) => run.upload(run.alloc(4), Float32Array.of(1)), { outputsOnly: true }).empty).toBe(
      true,
    );
  });

  it('names a rule that matches nothing, and refuses an empty one', () => {
    expect(compare(program(), { ignore: ['timd', 'use:1', ':x', 'use:0'] }).unusedIgnores).toEqual([
      'timd',
      'use:1',
      ':x',
    ]);
    expect(parseIgnoreRule('a::b<int>:2+8')).toMatchObject({ kernel: 'a::b<int>', argument: 2, field: 8 });
    for (const text of ['', ' ', 'gemm:', ':']) expect(() => parseIgnoreRule(text)).toThrow('give KERNEL');
  });
});

it('refuses options that it does not know, or of the wrong kind', () => {
  const both = recordBoth(() => undefined);
  const attempt = (options: unknown) => (): unknown => compareRecordings(...both, options as CompareOptions);
  expect(attempt({ outputOnly: true })).toThrow('no option outputOnly; did you mean outputsOnly?');
  expect(attempt({ ignore: 'gemm' })).toThrow('ignore must be a list of strings');
  expect(attempt({ first: 'false' })).toThrow('first must be a boolean');
  expect(attempt(null)).toThrow('must be an object');
});

describe('two jobs', () => {
  afterEach(() => vi.unstubAllEnvs());

  /** A pipeline from the last rank to the first. The last does the most work before it sends. */
  function job(wrongRank = -1, size = 4): string {
    const folder = scratchDir();
    let value = 1;
    for (let rank = size - 1; rank >= 0; rank--) {
      vi.stubEnv('PMI_RANK', String(rank)).stubEnv('PMI_SIZE', String(size));
      const run = new SimulatedRun();
      const memory = run.alloc(4);
      for (let step = 0; step < rank; step++) run.launch('idle', []);
      run.upload(memory, Float32Array.of(value + (rank === wrongRank ? 0.5 : 0)));
      run.launch('add', [memory], () => memory.floats.set([(value = (memory.floats[0] ?? 0) + 1)]));
      cpSync(run.finish(), folder, { recursive: true });
    }
    return folder;
  }

  it('name the rank that went wrong first, not one that it has misled', () => {
    const comparison = compareRecordings(job(), job(2));
    expect(comparison).toMatchObject({ verdict: 'different', rank: 2, firstDivergence: { cause: 'copy' } });
    expect(comparison.ranks?.map(({ verdict }) => verdict)).toEqual([
      'different',
      'different',
      'different',
      'same',
    ]);
    expect([...comparison.lines()].slice(0, 8).map((line) => line.replace(/ \(host.*/, ''))).toEqual([
      'Rank 2 went wrong first. Of 4 ranks, these differ:',
      ...[2, 1, 0].map((rank) => `  Rank ${rank}: Copy #0`),
      ...['In rank 3: Traces match exactly!', '', 'Rank 2:', 'First divergence: Copy #0'],
    ]);
  });

  it('are the same only if no rank is missing, even from both', () => {
    const both = [job(), job()] as const;
    expect([...compareRecordings(...both).lines()]).toEqual(['In ranks 0-3: Traces match exactly!']);
    for (const folder of both) {
      for (const name of readdirSync(folder)) if (name.startsWith('rank1')) rmSync(join(folder, name));
      expect(compareRecordings(...both)).toMatchObject({ verdict: 'incomplete', missingRanks: { a: [1] } });
    }
    expect([...compareRecordings(...both).lines()]).toContain('Left out: B has no recording of rank 1');
  });
});
