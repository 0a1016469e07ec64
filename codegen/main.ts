import { copyFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

import { Command } from 'commander';

import { HipxError } from '../sdk/ts/base/error.js';
import { currentBuild, packageRoot } from '../sdk/ts/base/installation.js';
import { findRocm } from '../sdk/ts/setup/rocm.js';
import { generate } from './generate.js';

const options = new Command('npm run codegen --')
  .description("Generate hipx's wrappers and types from ROCm's headers")
  .option('--rocm <DIR>', 'the ROCm to read (default: ROCM_PATH, /opt/rocm or /usr)')
  .option('--out <DIR>', 'where to write (default: generated/)')
  .parse()
  .opts<{ rocm?: string; out?: string }>();

// npm runs scripts in the package's folder, but the user's paths start where they typed them.
const fromUser = (path: string): string => resolve(process.env.INIT_CWD ?? '', path);

try {
  const { includeDir } = findRocm(options.rocm === undefined ? undefined : fromUser(options.rocm));
  const outDir = options.out === undefined ? currentBuild().generatedDir : fromUser(options.out);
  await generate({ includeDir, outDir });
  if (options.out === undefined)
    copyFileSync(join(outDir, 'abi-enums.ts'), join(packageRoot, 'sdk/ts/api/abi-enums.ts'));
  console.error(`hipx: generated ${outDir} from ${includeDir}`);
} catch (error) {
  if (!(error instanceof HipxError)) throw error;
  console.error(`hipx: ${error.message}`);
  process.exitCode = 1;
}
