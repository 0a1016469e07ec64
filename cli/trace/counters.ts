// `hipx trace --pmc`.
import type { Command } from 'commander';

import { counters } from '../../sdk/ts/core.js';
import { CounterTable } from '../../sdk/ts/api/counter-table.js';
import { countersPattern } from '../../sdk/ts/api/counters-pattern.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { warn } from '../../sdk/ts/base/messages.js';
import { parseCounters } from '../../sdk/ts/tools/trace/rocprofv3-input.js';
import { architectureFor, type ProgramOptions } from '../program.js';
import { type RocprofOptions, wantsRocprofFiles } from './rocprofv3.js';

export interface CounterOptions extends ProgramOptions {
  readonly pmc?: readonly string[];
  readonly kernelIncludeRegex?: string;
  readonly kernelExcludeRegex?: string;
}

export function addCounterOptions(command: Command): Command {
  return command
    .option('--pmc <COUNTERS...>', 'hardware counters for each kernel, with commas or spaces between')
    .option('--kernel-include-regex <REGEX>', 'count only the kernels whose name matches')
    .option('--kernel-exclude-regex <REGEX>', 'do not count those whose name matches');
}

/** Refuses, before the program starts, all that can be told without its GPU. Gives the counters' names. */
export function checkCounters(options: CounterOptions): string[] {
  if (!options.pmc) return [];
  const names = [...new Set(parseCounters(options.pmc).map(({ name }) => name))];
  if (names.length === 0) throw new HipxError('--pmc names no counter; `hipx counters` lists them');
  CounterTable.ofBuild().check(names, architectureFor(options));
  for (const pattern of [options.kernelIncludeRegex, options.kernelExcludeRegex])
    countersPattern(pattern ?? '');
  return names;
}

export function selectCounters(options: CounterOptions & RocprofOptions): void {
  const { pmc, kernelIncludeRegex: kernels, kernelExcludeRegex: except } = options;
  if (pmc) return counters.select(checkCounters(options), { kernels, except });
  if (kernels === undefined && except === undefined) return;
  const problem = `--kernel-${kernels === undefined ? 'ex' : 'in'}clude-regex chooses the kernels for --pmc, which is missing`;
  // rocprofv3 traces all kernels then, and its users' files count on that.
  if (!wantsRocprofFiles(options)) throw new HipxError(problem);
  warn(problem);
}
