import { type Command, Option } from 'commander';

import { warn } from '../../sdk/ts/messages.js';
import { compareRecordings } from '../compare/diff/compare.js';
import { jsonReport } from '../compare/diff/json-report.js';
import { reportLines } from '../compare/diff/report.js';
import { parseTypeRule, type TypeRule } from '../compare/diff/typing.js';
import { parseAmount, repeatable } from '../compare/options.js';
import { printLines } from '../compare/print.js';
import type { Recording } from '../compare/recording/model.js';
import { openRecordingFile, readRecording } from '../compare/recording/recording-reader.js';

const STATUS = { same: 0, different: 1, trouble: 2 } as const;

export const failureStatus = STATUS.trouble;

interface Options {
  readonly atol?: number;
  readonly rtol?: number;
  readonly bitwise?: boolean;
  readonly type?: TypeRule[];
  readonly first?: boolean;
  readonly partial?: boolean;
  readonly json?: boolean;
}

function load(path: string): Recording {
  const file = openRecordingFile(path);
  const recording = readRecording(file);
  for (const problem of file.problems) warn(`${file.path}: ${problem}`);
  return recording;
}

export function define(command: Command): void {
  command
    .description(
      'Find where two recorded runs part. Ends with 0 if they are the same, 1 if not, and 2 if it cannot tell.',
    )
    .argument('<A>', 'a recording')
    .argument('<B>', 'another')
    .option('--atol <X>', 'absolute tolerance for floating-point values', parseAmount)
    .option('--rtol <X>', 'relative tolerance', parseAmount)
    .addOption(
      new Option('--bitwise', 'tell 0 from -0, and one NaN from another').conflicts(['atol', 'rtol']),
    )
    .option(
      '--type <[[KERNEL:]ARG=]TYPE>',
      'the element type of an argument, or of all untyped memory',
      repeatable(parseTypeRule),
    )
    .option('--first', 'stop at the first data that differ')
    .option('--partial', 'end with 0 if all that was recorded is the same, though some was left out')
    .option('--json', 'print the result as JSON')
    .action(async (a: string, b: string, options: Options) => {
      const comparison = compareRecordings(load(a), load(b), { ...options, types: options.type });
      for (const { text } of comparison.unusedTypes) warn(`--type ${text} matches no pointer argument`);
      const { verdict } = comparison;
      const status =
        verdict !== 'incomplete' ? STATUS[verdict] : options.partial ? STATUS.same : STATUS.trouble;
      process.exitCode = status;
      // A reader that leaves early, as head does, must not turn "different" into success.
      process.stdout.on('error', ({ code }: NodeJS.ErrnoException) =>
        process.exit(code === 'EPIPE' ? status : STATUS.trouble),
      );
      if (options.json) console.log(JSON.stringify(jsonReport(comparison), null, 2));
      else await printLines(reportLines(comparison));
    });
}
