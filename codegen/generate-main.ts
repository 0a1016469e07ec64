// The generator, as a step of the build: `generate.js INCLUDE_DIR OUT_DIR`, or `generate.js --api DIR` for the
// library that DIR/job.json describes.
import { HipxError } from '../sdk/ts/base/error.js';
import { wrapLibrary } from './added/wrap-library.js';
import { generate } from './generate.js';

const [first, second] = process.argv.slice(2);
try {
  if (!first || !second)
    throw new HipxError('usage: generate.js INCLUDE_DIR OUT_DIR, or generate.js --api DIR');
  await (first === '--api' ? wrapLibrary(second) : generate({ includeDir: first, outDir: second }));
} catch (error) {
  if (!(error instanceof HipxError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
