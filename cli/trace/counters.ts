// `hipx trace --pmc`.
import type { Command } from 'commander';

import { counters } from '../../sdk/ts/core.js';
import { CounterTable } from '../../sdk/ts/api/counter-table.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { architectureFor, type ProgramOptions } from '../program.js';

export interface CounterOptions extends ProgramOptions {
  readonly pmc?: readonly string[];
  readonly kernelIncludeRegex?: string;
}

export function addCounterOptions(command: Command): Command {
  return command
    .option('--pmc <COUNTERS...>', 'hardware counters for each kernel, with commas or spaces between')
    .option('--kernel-include-regex <REGEX>', 'count only the kernels whose name matches');
}

/** Refuses, before the program starts, all that can be told without its GPU. */
export function selectCounters(options: CounterOptions): void {
  const { pmc, kernelIncludeRegex: kernels } = options;
  if (!pmc) {
    if (kernels !== undefined)
      throw new HipxError('--kernel-include-regex chooses the kernels for --pmc, which is missing');
    return;
  }
  const names = pmc.flatMap((list) => list.split(/[\s,]+/)).filter(Boolean);
  if (names.length === 0) throw new HipxError('--pmc names no counter; `hipx counters` lists them');
  CounterTable.ofBuild().check(names, architectureFor(options));
  counters.select(names, { kernels });
}
