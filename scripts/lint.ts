// npm run lint [-- PATH...]
import { parseArgs } from 'node:util';
import { report } from '../sdk/ts/setup/build-step.js';
import { rocmFor } from '../sdk/ts/setup/stamp.js';
import { clangTidy } from './lib/clang-tidy.js';
import { main, npmProgram, runOnFiles, runVisibly } from './lib/script.js';
import { setUp } from './lib/set-up.js';
import { sourceFiles } from './lib/source-files.js';

await main(async () => {
  const paths = parseArgs({ allowPositionals: true }).positionals;
  const build = await setUp('lint'); // the linters read the generated types and CMake's compile commands
  const rocm = rocmFor(build);
  const { scripts, forPrettier, native } = sourceFiles(paths);

  const statuses = {
    prettier: runOnFiles(npmProgram('prettier'), ['--check', '--log-level=warn'], forPrettier),
    'clang-format': runOnFiles('clang-format-19', ['--dry-run', '--Werror'], native),
    eslint: runOnFiles(npmProgram('eslint'), ['--max-warnings=0', '--no-warn-ignored'], scripts),
    // Unlike `npm run typecheck`, this takes in the tests, benchmarks and examples. It cannot take paths.
    tsc: paths.length > 0 ? 0 : runVisibly(npmProgram('tsc'), []),
    'clang-tidy': await clangTidy(native, build, rocm),
  };
  const failed = Object.entries(statuses).flatMap(([linter, status]) => (status === 0 ? [] : linter));
  report(failed.length > 0 ? `found faults: ${failed.join(', ')}` : 'the linters found nothing');
  return failed.length > 0 ? 1 : 0;
});
