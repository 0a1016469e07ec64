import { expect } from 'vitest';
import { INSTALLED } from '../../scripts/lib/releases.js';
import { compile, findRelease, testWorkload } from './harness/index.js';

const release = findRelease(INSTALLED);

// These are the installed headers, which know no later target. rocSPARSE brings a newer rocPRIM to those.
testWorkload({
  name: "rocPRIM's sort",
  release,
  targets: ['gfx90a'],
  kernels: [/rocprim.*sort/, /rocprim.*merge/],
  prepare: async (gfx) => ({
    command: [await compile('vgpu/shader/rocprim.hip', { release, gfx }), 'sort'],
    check: ({ stdout }) => expect(stdout).toBe('ok\n'),
  }),
});
