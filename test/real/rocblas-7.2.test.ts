import { LIBRARIES, releaseWithin, testGemms } from './harness/index.js';

// Debian's rocBLAS 6.4 has no code for this target.
testGemms(releaseWithin(LIBRARIES), ['gfx942']);
