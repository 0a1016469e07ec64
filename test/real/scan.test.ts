// The runs reach a few hundred of the libraries' kernels. This reads all of them.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { acceptedShare, describeScan, scanKernels } from '../scan/scan.js';
import { backendPath, ggmlRelease as release, tensileDir, testRewriting } from './harness/index.js';

const LIBRARIES = {
  ggml: [backendPath('hip')],
  rocBLAS: [join(release.libDir, 'librocblas.so'), tensileDir(release)],
};

for (const gfx of ['gfx90a', 'gfx1100']) {
  for (const [name, paths] of Object.entries(LIBRARIES)) {
    it(`${name} on ${gfx}, scan`, { timeout: 3_600_000 }, async () => {
      const kernels = await scanKernels(paths, { gfx, release });
      console.log(`${name} on ${gfx}: ${describeScan(kernels)}`);
      expect(kernels.length).toBeGreaterThan(1000);
      expect(acceptedShare(kernels)).toBeGreaterThanOrEqual(0.995);
    });

    testRewriting(name, gfx, paths);
  }
}
