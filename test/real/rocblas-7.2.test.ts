import { join } from 'node:path';
import { LIBRARIES, releaseWithin, tensileDir, testGemms, testRewriting } from './harness/index.js';

const release = releaseWithin(LIBRARIES);

// Debian's rocBLAS 6.4 has no code for this target.
testGemms(release, ['gfx942']);
testRewriting('rocBLAS', 'gfx942', [join(release.libDir, 'librocblas.so'), tensileDir(release)]);
