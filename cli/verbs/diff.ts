import type { Command } from 'commander';

import { jsonText } from '../../sdk/ts/base/json.js';
import { warn } from '../../sdk/ts/base/messages.js';
import { compareRecordings, type Comparison, openRecording } from '../../sdk/ts/tools.js';
import { addToleranceOptions, type ToleranceOptions } from '../options.js';
import { printLines } from '../print.js';

const STATUS = { same: 0, different: 1, trouble: 2 } as const;

export const failureStatus = STATUS.trouble;

interface Options extends ToleranceOptions {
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
    .argument('<A>', 'a recording')
    .argument('<B>', 'another');
  addToleranceOptions(command)
    .option('--first', 'stop at the first data that differ')
    .option('--partial', 'end with 0 if all that was recorded is the same, though some was left out')
    .option('--json', 'print the result as JSON')
    .action((a: string, b: string, options: Options) => {
      const [left, right] = [openRecording(a), openRecording(b)];
      for (const problem of [...left.problems, ...right.problems]) warn(problem);
      const comparison = compareRecordings(left, right, { ...options, types: options.type });
      for (const rule of comparison.unusedTypes) warn(`--type ${rule} matches no pointer argument`);
      process.exitCode = statusOf(comparison, options.partial);
      printLines(options.json ? jsonText(comparison, 2).split('\n') : comparison.lines());
    });
}
