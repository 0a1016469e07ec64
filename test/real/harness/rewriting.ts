import { expect, it } from 'vitest';
import { describeRewrites, scanRewrites } from '../../scan/rewrite.js';
import { acceptedShare, codeObjectsIn } from '../../scan/scan.js';

/** Rewrites every kernel of a library without running it, and holds the decoder against llvm-objdump on all of them. */
export function testRewriting(name: string, gfx: string, paths: readonly string[]): void {
  it(`${name} on ${gfx}, rewriting`, { timeout: 3_600_000 }, async () => {
    const rewrites = await scanRewrites(codeObjectsIn(paths, gfx), { gfx });
    console.log(`${name} on ${gfx}: ${describeRewrites(rewrites)}`);
    expect(rewrites.kernels.length).toBeGreaterThan(1000);
    expect(acceptedShare(rewrites.kernels)).toBeGreaterThanOrEqual(0.99);
    expect(rewrites.faults).toEqual([]);
  });
}
