// Every instruction of the interpreter's table, in assembly, against references written in TypeScript.
import { beforeEach, describe, expect, it } from 'vitest';
import { needsVirtualGpu, skipBefore } from '../../../support/index.js';
import { mnemonics } from './assembly.js';
import { atomicCases } from './cases/atomics.js';
import { bufferCases } from './cases/buffers.js';
import { byteFloatCases } from './cases/byte-floats.js';
import { divisionCases } from './cases/division.js';
import { floatCases } from './cases/float.js';
import { integerCases } from './cases/integer.js';
import { laneCases } from './cases/lanes.js';
import { MATRIX_LAYOUT, matrixCases } from './cases/matrices.js';
import { memoryCases } from './cases/memory.js';
import { modifierCases } from './cases/modifiers.js';
import { scalarCases } from './cases/scalar.js';
import { type Case, type Layout, type Verdict, verify } from './machine.js';
import { dualIssueCases, rdnaArithmeticCases } from './rdna/arithmetic.js';
import { rdnaLaneCases, rdnaScalarCases } from './rdna/lanes.js';
import { WMMA_LAYOUT, wmmaCases } from './rdna/matrices.js';
import { isRdna, onlyOn, spelled, WAVE_SIZES } from './target.js';
import { runWaveCheck, WAVE_CHECKS } from './wave-checks.js';

const SCALAR: Layout = { vectors: 0, window: false, rounds: 128 };
const VECTOR: Layout = { vectors: 8, window: false, rounds: 8 };
const MEMORY: Layout = { vectors: 9, window: true, rounds: 8 };

function family(cases: readonly Case[], layout: Layout): () => Promise<Verdict> {
  let verdict: Promise<Verdict> | undefined;
  return () => (verdict ??= verify(cases, layout));
}

function families(lanes: number): [string, () => Promise<Verdict>][] {
  const all: Record<string, [readonly Case[], Layout]> = {
    'scalar arithmetic and jumps': [scalarCases, SCALAR],
    'vector integers': [integerCases, VECTOR],
    'vector floats': [[...floatCases, ...onlyOn(['gfx942'], byteFloatCases)], VECTOR],
    division: [divisionCases, VECTOR],
    'operand kinds, modifiers and float modes': [modifierCases, VECTOR],
    'moves between lanes': [laneCases, VECTOR],
    'loads and stores': [memoryCases, MEMORY],
    atomics: [atomicCases, MEMORY],
    'buffer descriptors': [bufferCases, MEMORY],
    'matrix products': isRdna ? [wmmaCases(lanes), WMMA_LAYOUT] : [matrixCases, MATRIX_LAYOUT],
    ...(isRdna && {
      "RDNA's own scalar instructions": [rdnaScalarCases, SCALAR],
      "RDNA's own vector instructions": [
        [...rdnaArithmeticCases, ...rdnaLaneCases, ...(lanes === 32 ? dualIssueCases : [])],
        VECTOR,
      ],
    }),
  };
  return Object.entries(all).map(([name, [cases, layout]]) => [
    isRdna ? `${name}, in waves of ${lanes}` : name,
    family(cases, { ...layout, lanes }),
  ]);
}

const FAMILIES = Object.fromEntries(WAVE_SIZES.flatMap(families));

describe("the virtual GPU's instructions", () => {
  beforeEach((context) => {
    needsVirtualGpu(context);
  });

  // These run on every release, since each has its own disassembler.
  it.for(Object.entries(FAMILIES))('match their references: %s', async ([, verdict]) => {
    expect((await verdict()).failures).toEqual([]);
  });

  it.for(Object.entries(WAVE_CHECKS))('%s', async ([, waveCheck]) => {
    waveCheck.check([...(await runWaveCheck(waveCheck)).data]);
  });

  it('are all executed by a case that checks them', async (context) => {
    if (isRdna) skipBefore(context, '6.4', 'its disassembler lacks one of them');
    const covered = new Set<string>();
    let table: string[] = [];
    for (const verdict of Object.values(FAMILIES)) {
      for (const name of (await verdict()).covered) covered.add(name);
      ({ table } = await verdict());
    }
    for (const waveCheck of Object.values(WAVE_CHECKS).filter(({ covers }) => covers.length > 0)) {
      const used = mnemonics(await runWaveCheck(waveCheck), 'used');
      for (const name of waveCheck.covers.map(spelled)) if (used.includes(name)) covered.add(name);
    }
    expect(table).toContain('v_mov_b32');
    expect(table.filter((name) => !covered.has(name))).toEqual([]);
  });
});
