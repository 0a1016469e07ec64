import type { Command } from 'commander';

import { jsonText } from '../../sdk/ts/base/json.js';
import { warn } from '../../sdk/ts/base/messages.js';
import { withProgress } from '../../sdk/ts/base/progress.js';
import { compareRecordings, type Comparison } from '../../sdk/ts/tools.js';
import { addToleranceOptions, type ToleranceOptions } from '../options.js';
import { printLines } from '../print.js';
import { repeatable } from '../verb.js';

const STATUS = { same: 0, different: 1, trouble: 2 } as const;

export const failureStatus = STATUS.trouble;

interface Options extends ToleranceOptions {
  readonly ignore?: string[];
  readonly outputsOnly?: boolean;
  readonly first?: boolean;
  readonly partial?: boolean;
  readonly json?: boolean;
}

function statusOf({ verdict, empty }: Comparison, partial = false): number {
  if (verdict !== 'incomplete') return STATUS[verdict];
  return partial && !empty ? STATUS.same : STATUS.trouble;
}

export function define(command: Command): void {
  command
    .description(
      'Find where two recorded runs part. Ends with 0 if they are the same, 1 if not, and 2 if it cannot tell.',
    )
    .argument('<A>', "a recording, or the folder of a job's ranks")
    .argument('<B>', 'another');
  addToleranceOptions(command)
    .option(
      '--ignore <KERNEL|[KERNEL:]ARG|[KERNEL]:NAME>',
      'leave out a kernel or an argument',
      repeatable(String),
    )
    .option('--outputs-only', 'leave inputs that differ with no effect on any output out of the verdict')
    .option('--first', 'stop at the first data that differ')
    .option('--partial', 'end with 0 if all that was recorded is the same, though some was left out')
    .option('--json', 'print the result as JSON')
    .action(async (a: string, b: string, { type: types, partial, json, ...options }: Options) => {
      const comparison = await withProgress('comparing', () =>
        compareRecordings(a, b, { ...options, types, onProblem: warn }),
      );
      for (const rule of comparison.unusedTypes) warn(`--type ${rule} matches no pointer argument`);
      for (const rule of comparison.unusedIgnores) warn(`--ignore ${rule} matches nothing`);
      process.exitCode = statusOf(comparison, partial);
      printLines(json ? jsonText(comparison, 2).split('\n') : comparison.lines());
    });
}
