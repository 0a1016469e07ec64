// The seeded suite: each kind of mistake that a kernel can make, and its corrected twin.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, it } from 'vitest';

import { compile, programsDir } from '../../../support/index.js';
import { check, EVERYTHING } from './support.js';

const source = join(programsDir, 'tools/check/mistakes.hip');
const SEED = Number(process.env.HIPX_TEST_SEED ?? 1);
const WAYS = ['Direct', 'InStruct', 'InMemory'];

/** Each as "KIND KERNEL LINE". A template has one for each of its instances. */
const planted = readFileSync(source, 'utf8')
  .split('\n')
  .flatMap((text, index, lines) => {
    const [, kind, kernel = ''] = /; {2}\/\/ ([a-z-]+) (\w+)$/.exec(text) ?? [];
    if (!kind) return [];
    const above = lines[lines.findIndex((line) => line.includes(`void ${kernel}(`)) - 1];
    const instances =
      above === 'template <class Way>' ? WAYS : above === 'template <int Variant>' ? ['0', '1'] : [];
    const names = instances.length > 0 ? instances.map((each) => `${kernel}<${each}>`) : [kernel];
    return names.map((name) => `${kind} ${name} ${index + 1}`);
  });

describe.for([
  [0, 'launches'],
  [0, 'graph'],
  [3, 'launches'],
  [3, 'graph'],
] as const)('at -O%i, in %s', ([optimize, how]) => {
  const seed = String(SEED + optimize + how.length);
  const program = (): Promise<string> => compile(source, { optimize, flags: ['-g'] });

  it('finds each mistake at its line, and nothing else', async () => {
    const { status, stdout, findings, unchecked } = await check(EVERYTHING, [
      await program(),
      seed,
      'wrong',
      how,
    ]);
    const nameOf = (kernel = ''): string => kernel.replace(/^void |\(.*/g, '');
    expect(planted).toHaveLength(25);
    expect(findings.map(({ kind, kernel, line }) => `${kind} ${nameOf(kernel)} ${line}`).sort()).toEqual(
      planted.toSorted(),
    );
    expect(new Set(findings.map(({ file }) => file))).toEqual(new Set([source]));
    expect({ status, unchecked }).toEqual({ status: 1, unchecked: [] });

    const [count = NaN, excess = NaN] = stdout.split(' ').map(Number);
    const of = (name: string): unknown => findings.find(({ kernel }) => nameOf(kernel) === name);
    for (const way of WAYS) {
      const size = 4 * count;
      const argument = {
        Direct: { argument: { index: 0 } },
        InStruct: { argument: { index: 0, fieldOffset: 8 } },
      }[way];
      expect(of(`writePastEnd<${way}>`)).toMatchObject({
        count: excess,
        access: { kind: 'write', bytes: 4 },
        allocation: { size },
        ...argument,
      });
      expect(of(`readBeforeStart<${way}>`)).toMatchObject({
        count: excess,
        thread: { x: 0 },
        allocation: { size, offset: -4 * excess, distance: 4 * excess },
      });
      expect(of(`readOneByteMore<${way}>`)).toMatchObject({
        count: 1,
        access: { kind: 'read', bytes: 1 },
        allocation: { offset: size },
      });
      expect(of(`writeFreed<${way}>`)).toMatchObject({ count: 128, allocation: { size: 512 }, ...argument });
      expect(of(`readUnwritten<${way}>`)).toMatchObject({ count: excess, thread: { x: 128 - excess } });
    }
    expect(of('skipBarrier<1>')).toMatchObject({ thread: { x: 128 - excess } });
  });

  it('finds nothing in the corrected twins', async () => {
    expect(await check(EVERYTHING, [await program(), seed, 'right', how])).toMatchObject({
      status: 0,
      findings: [],
      unchecked: [],
      checked: { launches: 25, kernels: 25 },
    });
  });
});

it('leaves out what was not asked for', async () => {
  const program = await compile(source, { optimize: 3, flags: ['-g'] });
  const { findings } = await check([], [program, String(SEED), 'wrong', 'launches']);
  const optional = /^(uninitialized|race|divergent-barrier) /;
  expect(findings.map(({ kind }) => kind).sort()).toEqual(
    planted.flatMap((each) => (optional.test(each) ? [] : each.split(' ', 1))).sort(),
  );
});
