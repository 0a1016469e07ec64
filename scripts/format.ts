// npm run format [-- PATH...]
import { parseArgs } from 'node:util';
import { findProgram } from '../sdk/ts/setup/programs.js';
import { installMissing } from './lib/apt.js';
import { main, npmProgram, runOnFiles } from './lib/script.js';
import { sourceFiles } from './lib/source-files.js';

const CLANG_FORMAT = 'clang-format-19';

await main(() => {
  const { forPrettier, native } = sourceFiles(parseArgs({ allowPositionals: true }).positionals);
  installMissing(() => ({ essential: findProgram(CLANG_FORMAT) ? [] : [CLANG_FORMAT], extra: [] }));
  return Math.max(
    runOnFiles(npmProgram('prettier'), ['--write', '--log-level=warn'], forPrettier),
    runOnFiles(CLANG_FORMAT, ['-i'], native),
  );
});
