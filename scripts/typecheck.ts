// npm run typecheck: strict tsc on the source alone.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { packageBuild } from '../sdk/ts/base/installation.js';
import { main, npmProgram, runVisibly } from './lib/script.js';
import { setUp } from './lib/set-up.js';

await main(async () => {
  if (!existsSync(join(packageBuild.generatedDir, 'ts/api.d.ts'))) await setUp('build');
  return runVisibly(npmProgram('tsc'), ['--project', 'tsconfig.source.json']);
});
