// The decoder against llvm-objdump, for every opcode of every format. Whole libraries are left to test/real/.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import { isaOf } from '../../../../sdk/ts/formats/code/isa/targets.js';
import { decodeWords, disagreement, readWithObjdump } from '../../../scan/objdump.js';

/** Each format's first word, and the place and width of its opcode. */
type Format = readonly [bits: number, shift: number, width: number];
const SHARED: Format[] = [
  [0x80000000, 23, 7], [0xbe800000, 8, 8], [0xbf000000, 16, 7], [0xbf800000, 16, 7], // scalar
  [0, 25, 6], [0x7e000000, 9, 8], [0x7c000000, 17, 8], // vector
  [0xdc000000, 18, 7], [0xe0000000, 18, 7],
]; // prettier-ignore
const CDNA: Format[] = [
  [0xd0000000, 16, 10], [0xc0000000, 18, 8], [0xd8000000, 17, 8], [0xdc004000, 18, 7], [0xdc008000, 18, 7],
]; // prettier-ignore
const RDNA: Format[] = [
  [0xd4000000, 16, 10], [0xcc000000, 16, 7], [0xc8000000, 17, 9], [0xf4000000, 18, 8], [0xd8000000, 18, 8],
  [0xdc010000, 18, 7], [0xdc020000, 18, 7],
]; // prettier-ignore

/** They fork a wave, return from a trap handler, or are only for graphics or have no use in compiled code. */
const LEFT_OUT =
  /^(s_(cbranch_(._fork|join)|rfe|setvskip|subvector|scratch|atc|dcache_discard)|v_illegal|ds_.*gds$|ds_(bvh|ordered|\w+_gs_reg)|global_\w+_addtid|buffer_(load|store)_lds)/;

describe.for(['gfx90a', 'gfx942', 'gfx1100'])('on %s', (name) => {
  const isa = isaOf(name);

  it('the decoder knows each opcode, and reads its operands as llvm-objdump does', () => {
    // Many bits must be 0, so these are sparse.
    const sparse = fc
      .array(fc.nat(31), { maxLength: 6 })
      .map((bits) => bits.reduce((word, bit) => word | (1 << bit), 0));
    const noise = fc.sample(sparse, { seed: 1, numRuns: 997 });
    let next = 0;
    const random = (): number => noise[next++ % noise.length] ?? 0;
    const all = [...SHARED, ...(isa.isRdna ? RDNA : CDNA)].flatMap(([bits, shift, width]) =>
      Array.from({ length: 2 ** width }, (_, opcode) => bits | (opcode << shift)).flatMap((word) => {
        const seconds = [0, 0x100, 0x20100, 0x4020100, 0x7c0000];
        const operands = Array.from({ length: 6 }, () => [word | (random() & (2 ** shift - 1)), random()]);
        return [...seconds.map((second) => [word, second]), [word | 255, 1000], ...operands];
      }),
    );
    const [known, refused] = [new Set<string>(), new Set<string>()];
    const faults = readWithObjdump(isa, all).flatMap((reading, index) => {
      if (!reading || /invalid|ttmp/i.test(reading.text)) return [];
      const decoded = decodeWords(isa, all[index] ?? []);
      if (decoded) known.add(reading.text.replace(/ .*/, ''));
      else if (!LEFT_OUT.test(reading.text)) refused.add(reading.text.replace(/ .*/, ''));
      const fault = decoded && disagreement(isa, decoded, reading);
      return fault
        ? `${fault}: ${reading.text} (${all[index]?.map((word) => (word >>> 0).toString(16)).join(' ')})`
        : [];
    });
    expect(faults.slice(0, 30)).toEqual([]);
    // Others are refused only with operands that are not allowed.
    expect([...refused].filter((each) => !known.has(each))).toEqual([]);
    expect(known.size).toBeGreaterThan(1200);
  });

  it('the check notices a wrong reading', () => {
    const decoded = decodeWords(isa, [0xbe840000]);
    expect(decoded && disagreement(isa, decoded, { text: 's_mov_b32 s4, s0', length: 1 })).toBeUndefined();
    expect(decoded && disagreement(isa, decoded, { text: 's_mov_b32 s9, s0', length: 1 })).toBe(
      'scalar registers',
    );
    expect(decoded && disagreement(isa, decoded, { text: 's_mov_b32 s4, 0x99', length: 2 })).toBe('size');
  });
});

it('refuses another target by name', () => {
  expect(() => isaOf('gfx1030:xnack-')).toThrow(
    'hipx cannot instrument code for gfx1030, only for gfx90a, gfx942, gfx1100',
  );
});
