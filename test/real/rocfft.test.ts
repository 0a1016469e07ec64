import { join } from 'node:path';
import { compileWith, expectErrorsWithin, LIBRARIES, releaseWithin, testWorkload } from './harness/index.js';

const release = releaseWithin(LIBRARIES);

testWorkload({
  name: 'rocFFT',
  release,
  targets: ['gfx90a', 'gfx942', 'gfx1100'],
  kernels: [/^fft_rtc/m],
  // Threads with no row of their own read past the LDS, and drop what they get.
  faults: [/^lds-out-of-bounds fft_rtc_fwd_len_32x16\w+: a read of 8 bytes/],
  prepare: async () => ({
    command: [await compileWith('rocfft', 'fft.cpp', release)],
    // It compiles its kernels as it runs: in its own process, and only once.
    env: { ROCFFT_RTC_PROCESS: '0', ROCFFT_RTC_CACHE_PATH: join(release.root, 'rocfft-kernels.db') },
    check: (result) =>
      expectErrorsWithin(result, {
        'a batch in single': 1e-6,
        'an inverse in double': 1e-14,
        'two dimensions': 1e-6,
      }),
  }),
});
