import { readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';

import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import { jsonReport } from '../../../../sdk/ts/tools/diff/json-report.js';
import { listingLines } from '../../../../sdk/ts/tools/diff/listing.js';
import { HipxError } from '../../../../sdk/ts/base/error.js';
import { fileIn } from '../../../support/files.js';
import { diff, diffOf, load, type Memory, type Program, recordBoth, SimulatedRun } from './simulated-run.js';

type Fault = 'kernel' | 'input' | 'grid' | 'scalar' | 'missing' | 'host' | 'upload' | 'none';

/** Uploads, doubles into a second buffer, adds to that twice, and downloads. */
const pipeline =
  (fault: Fault, leftOut?: string): Program =>
  (run, isB) => {
    const has = (name: Fault): boolean => isB && fault === name;
    const [input, output] = [run.alloc(16, 'managed'), run.alloc(16)];
    if (!has('upload')) run.upload(input, Float32Array.of(1, 2, has('input') ? 9 : 3, 4));
    if (has('host')) input.floats[1] = 7;
    run.launch('twice', [input, output], () => output.floats.set(input.floats.map((value) => 2 * value)));
    const amount = has('scalar') ? 2 : 1;
    const add = (count: number) => (): void =>
      output.floats.set(output.floats.subarray(0, count).map((value) => value + amount));
    if (!has('missing'))
      run.launch('add', [output, amount], add(has('grid') || has('kernel') ? 2 : 4), {
        grid: [has('grid') ? 1 : 2, 1, 1],
        leftOut,
      });
    run.launch('finish', [output], add(4));
    run.download(output);
    run.free(input);
  };

describe('the cause', () => {
  it.each<[Fault, string]>([
    ['kernel', 'Kernel #1 (add): Arg 0: 2 float values differ (first: idx 2: 7 vs 6)'],
    ['input', 'Copy #0 (host to device, 16 bytes): 1 float value differs (first: idx 2: 3 vs 9)'],
    ['grid', 'launch configuration of Kernel #1 (add): Grid dimensions differ (2x1x1 vs 1x1x1)'],
    ['scalar', 'launch configuration of Kernel #1 (add): Arg 1 differs (1 vs 2)'],
    ['missing', 'Kernel #1 (add) is only in A'],
    ['upload', 'Copy #0 (host to device, 16 bytes) is only in A'],
    ['host', 'input of Kernel #0 (twice): Arg 0: 1 float value differs (first: idx 1: 2 vs 7)'],
  ])('of a planted fault (%s) comes first', (fault, expected) => {
    expect(diff(pipeline(fault)).lines[0]).toBe(`First divergence: ${expected}`);
  });

  it('is no unseen writer where a tolerated output is later read as another type', () => {
    const { lines } = diff(
      (run, isB) => {
        const memory = run.alloc(16);
        run.launch('produce', [memory], () => memory.floats.fill(isB ? 1.0001 : 1));
        run.launch('consume', [{ memory, element: 'uint8' }], () => undefined);
      },
      { rtol: 0.01 },
    );
    expect(lines[1]).toMatch(/Kernel #0 \(produce\) wrote this memory within the tolerance; .*--type/);
  });

  it('is not a kernel whose inputs already differ, when the culprit was left out', () => {
    expect(diff(pipeline('kernel', 'not chosen')).lines.slice(0, 2)).toEqual([
      'First divergence: input of Kernel #2 (finish): Arg 0: 2 float values differ (first: idx 2: 7 vs 6)',
      '  Something that was left out, or that cannot be recorded, wrote this memory.',
    ]);
  });
});

it("is followed by HipInterceptLayer's report", () => {
  expect(diff(pipeline('grid')).lines.slice(3).join('\n'))
    .toBe(`How the error grows, in the 3 outputs that differ:
  Values   Largest error  Relative  Output
  2 float  1              0.11      Kernel #1 (add): Arg 0
  2 float  1              0.1       Kernel #2 (finish): Arg 0
  2 float  1              0.1       Copy #1 (device to host, 16 bytes)

Traces differ at:

Kernel #1 (add)
  Config differences: Grid dimensions differ
    Grid dimensions differ: 2x1x1 vs 1x1x1
  Arg 0: 2 post-exec diffs (first: idx 2: 7 vs 6)

Kernel #2 (finish)
  Arg 0: 2 pre-exec diffs (first: idx 2: 7 vs 6), 2 post-exec diffs (first: idx 2: 8 vs 7)

Copy #1 (device to host, 16 bytes)
  2 diffs (first: idx 2: 8 vs 7)`);
});

it('stops early, and speaks JSON', () => {
  const after = { type: 'float', count: 2, first: { index: 2, a: '7', b: '6' } };
  const kernel = { kind: 'kernel', number: 1, numberInB: 1, name: 'add', args: [{ argument: 0, after }] };
  expect(jsonReport(diff(pipeline('kernel'), { first: true }))).toMatchObject({
    verdict: 'different',
    firstDivergence: { cause: 'kernel', operation: kernel },
    differences: [kernel],
  });
});

it('reads no contents of equal recordings', () => {
  const both = recordBoth(pipeline('none'), { garbage: 0 });
  for (const directory of both) rmSync(fileIn(directory, '.contents'));
  expect(diffOf(both).lines).toEqual(['Traces match exactly!']);
});

describe('what is missing', () => {
  it('is shown as left out, and not as equal', () => {
    const { verdict, lines } = diff(pipeline('none', 'not chosen'));
    expect(verdict).toBe('incomplete');
    expect(lines).toEqual([
      'No difference in what was recorded, but some was left out.',
      '',
      'Left out (not chosen): memory of Kernel #1 (add)',
    ]);
  });

  it('still lets hashes find the kernel', () => {
    expect(diffOf(recordBoth(pipeline('none'), { budget: 0 })).verdict).toBe('same');
    expect(diffOf(recordBoth(pipeline('kernel'), { budget: 0 })).lines[0]).toBe(
      'First divergence: Kernel #1 (add): Arg 0: 1 float chunk with other hashes (first: from idx 0; contents were left out)',
    );
  });

  it('makes a prefix different, even if only a free is missing', () => {
    const { verdict, lines } = diff((run, isB) => {
      const memory = run.alloc(4);
      if (isB) run.free(memory);
    });
    expect([verdict, lines[0]]).toEqual(['different', 'First divergence: A ends where B goes on']);
  });

  it('keeps two runs that were cut short, or ended differently, from being the same', () => {
    const end = (status?: number): string =>
      new SimulatedRun().finish(status === undefined ? null : { status, signal: null });
    expect(diffOf([end(), end()]).verdict).toBe('incomplete');
    expect(diffOf([end(0), end(3)]).lines[0]).toBe(
      'First divergence: The programs ended differently (status 0 vs status 3)',
    );
  });

  describe('after the recorder failed', () => {
    /** Launches `add` on two streams in turns, `count` times. */
    function steps(count: number, wrongAt = -1): SimulatedRun {
      const run = new SimulatedRun();
      const memories = [run.alloc(4), run.alloc(4)];
      for (let step = 0; step < count; step++) {
        const [stream, memory] = [step % 2, memories[step % 2] as Memory];
        run.launch('add', [memory], () => memory.floats.set([step === wrongAt ? -1 : step + 1]), { stream });
      }
      return run;
    }

    it('is trouble, where the same tail of a killed run is a difference', () => {
      const [whole, failed] = [steps(6).finish(), steps(3).fail()];
      for (const both of [
        [whole, failed],
        [failed, whole],
        [failed, steps(5).fail()],
      ] as const)
        expect(diffOf(both)).toMatchObject({ verdict: 'incomplete', cause: undefined, prefix: undefined });
      expect(diffOf([whole, steps(3).finish(null)])).toMatchObject({ verdict: 'different', prefix: 'b' });
    });

    it('does not hide a difference before it, or work past the end of the other run', () => {
      const { lines, findings } = diffOf([steps(6).finish(), steps(3, 2).fail()]);
      expect(lines[0]).toMatch(/^First divergence: Kernel #2 \(add\)/);
      expect(findings).toHaveLength(1);
      expect(diffOf([steps(2).finish(), steps(3).fail()])).toMatchObject({
        verdict: 'different',
        prefix: 'a',
      });
    });
  });

  it('is trouble in damaged contents, unless a difference comes before it', () => {
    const both = recordBoth(pipeline('kernel'), { garbage: 0 });
    const path = fileIn(both[1], '.contents');
    truncateSync(path, statSync(path).size - 1);
    expect(diffOf(both).lines.join('\n')).toMatch(
      /^First divergence: Kernel #1 [^]*the rest was not compared/,
    );
    truncateSync(path, 20);
    expect(() => diffOf(both)).toThrow(/damaged or cut short/);
  });

  it.each([
    ['kernel', 'same'],
    ['none', 'different'],
  ] as const)('never lets damaged records of a fault (%s) pass for %s', (fault, wrongVerdict) => {
    const both = recordBoth(pipeline(fault));
    const path = fileIn(both[1], '.hipx');
    const whole = readFileSync(path);
    const property = fc.property(fc.nat(whole.length - 1), fc.nat(255), (at, flip) => {
      writeFileSync(
        path,
        flip % 4 === 0
          ? whole.subarray(0, at)
          : Buffer.from(whole).fill((whole[at] as number) ^ flip, at, at + 1),
      );
      try {
        return diffOf(both).verdict !== wrongVerdict;
      } catch (error) {
        return error instanceof HipxError;
      }
    });
    fc.assert(property, { seed: 8, numRuns: 200 });
  });
});

it("lists a recording with each kernel's effects", () => {
  const lines = [...listingLines(load(recordBoth(pipeline('none', 'not chosen'))[0]))];
  expect(lines.slice(3, 10)).toEqual([
    'Copy #0 (host to device, 16 bytes) from host memory to allocation #0, stream 0, thread 0',
    'Kernel #0 (twice) grid 1x1x1, block 64x1x1, shared 0, device 0, stream 0, thread 0',
    '  Arg 0: allocation #0, 16 bytes, unchanged',
    '  Arg 1: allocation #1, 16 bytes, 4 float values changed (first: idx 0: 0 -> 2)',
    'Kernel #1 (add) grid 2x1x1, block 64x1x1, shared 0, device 0, stream 0, thread 0',
    '  Arg 0: allocation #1, 16 bytes, left out: not chosen',
    '  Arg 1 (int): 1',
  ]);
});
