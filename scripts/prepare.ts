// What npm runs before packing, and for an install from git: dist/ with its declarations. Needs no ROCm.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { bundle } from '../sdk/ts/setup/bundle.js';
import { packageRoot } from '../sdk/ts/base/installation.js';
import { main, npmProgram, runVisibly } from './lib/script.js';

await main(async () => {
  await bundle();
  rmSync(join(packageRoot, 'dist/types'), { recursive: true, force: true });
  return runVisibly(npmProgram('tsc'), ['--project', 'tsconfig.declarations.json']);
});
