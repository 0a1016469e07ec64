import type { Command } from 'commander';

import { jsonText } from '../../sdk/ts/base/json.js';
import { warn } from '../../sdk/ts/base/messages.js';
import { withProgress } from '../../sdk/ts/base/progress.js';
import { replay } from '../../sdk/ts/tools.js';
import { DEFAULT_TIMEOUT_SECONDS } from '../../sdk/ts/tools/replay/index.js';
import {
  addToleranceOptions,
  parseAmount,
  parseReplacement,
  parseWholeNumber,
  type ToleranceOptions,
} from '../options.js';
import { printLines } from '../print.js';
import { addProgramOptions, type ProgramOptions } from '../program.js';
import { repeatable } from '../verb.js';

const STATUS = { same: 0, different: 1, incomplete: 2 } as const;

export const failureStatus = STATUS.incomplete;

interface Options extends ProgramOptions, ToleranceOptions {
  readonly launch?: number;
  readonly replaceKernel?: [name: string, file: string][];
  readonly repeat?: number;
  readonly timeout: number;
  readonly partial?: boolean;
  readonly json?: boolean;
}

export function define(command: Command): void {
  command
    .description(
      "Run a recording's kernels again, each on its recorded inputs. Ends with 0 if their outputs are the recorded ones, 1 if not, and 2 if it cannot tell.",
    )
    .argument('<DIR>', 'a recording')
    .option('--launch <N>', 'run only the launch that diff and show call Kernel #N', parseWholeNumber)
    .option(
      '--replace-kernel <NAME=FILE>',
      'also run the kernel in FILE; can be repeated',
      repeatable(parseReplacement),
    )
    .option('--repeat <K>', 'run each launch K times, and tell whether its results vary', parseWholeNumber);
  addProgramOptions(addToleranceOptions(command))
    .option('--timeout <SECONDS>', 'how long a kernel may take', parseAmount, DEFAULT_TIMEOUT_SECONDS)
    .option('--partial', 'end with 0 if all that could be run is the same, though some was left out')
    .option('--json', 'print the result as JSON')
    .action(async (directory: string, options: Options) => {
      const replaceKernels = Object.fromEntries(options.replaceKernel ?? []);
      const result = await withProgress('replaying', () =>
        replay(directory, { ...options, types: options.type, replaceKernels }),
      );
      for (const rule of result.unusedTypes) warn(`--type ${rule} matches no pointer argument`);
      const isEnough = options.partial && result.launches.some(({ verdict }) => verdict === 'same');
      process.exitCode = STATUS[isEnough && result.verdict === 'incomplete' ? 'same' : result.verdict];
      printLines(options.json ? jsonText(result, 2).split('\n') : result.lines());
    });
}
