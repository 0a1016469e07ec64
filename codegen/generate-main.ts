// dist/generate.js INCLUDE_DIR OUT_DIR: the generator, as a step of the build.
import { generate } from './generate.js';
import { HipxError } from '../sdk/ts/base/error.js';

const [includeDir, outDir] = process.argv.slice(2);
try {
  if (!includeDir || !outDir) throw new HipxError('usage: generate.js INCLUDE_DIR OUT_DIR');
  await generate({ includeDir, outDir });
} catch (error) {
  if (!(error instanceof HipxError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
