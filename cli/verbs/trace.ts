import { resolve } from 'node:path';

import type { Command } from 'commander';

import { buildSchema, hookableFunctions } from '../../sdk/ts/api/build-schema.js';
import type { ProgramEnd } from '../../sdk/ts/core.js';
import { warn } from '../../sdk/ts/base/messages.js';
import { readAttachments } from '../../sdk/ts/session/attachments.js';
import { loadTools } from '../../sdk/ts/session/tools.js';
import { endLike } from '../../sdk/ts/session/program-end.js';
import { claimDirectory } from '../../sdk/ts/formats/container/claim.js';
import { DEFAULT_SELECTION, select } from '../../sdk/ts/formats/trace/selection.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { currentBuild } from '../../sdk/ts/base/installation.js';
import { addedApis } from '../../sdk/ts/setup/added-apis.js';
import { addProgramOptions, prepareToRun, runOrAttach } from '../program.js';
import { addCounterOptions, type CounterOptions, selectCounters } from '../trace/counters.js';
import { addFilterOptions, type FilterOptions } from '../trace/filter.js';
import { runPasses } from '../trace/passes.js';
import { addPeriodOptions, type PeriodOptions, timingOf } from '../trace/periods.js';
import {
  addRocprofOptions,
  type RocprofOptions,
  rocprofSelection,
  withRocprofFiles,
} from '../trace/rocprofv3.js';
import { makeTemporaryFolder } from '../../sdk/ts/session/temporary-folder.js';
import { LivePrinter } from '../../sdk/ts/tools/export/live.js';
import { troubleText } from '../../sdk/ts/tools/export/trouble.js';
import { openFiles, ownFileNames } from '../../sdk/ts/formats/container/directory.js';
import { SavedTrace } from '../../sdk/ts/formats/trace/trace.js';
import { gapsOfTrace, reportIfEmpty, storeGaps } from '../../sdk/ts/tools/trace/outcome.js';

/** A line for each allocation would only repeat its call's. */
const DEFAULT_FOR_LINES = '@hip,@marker,@added,@gpu';
const DISK_REFUSES = ['EROFS', 'ENOSPC', 'EDQUOT', 'EACCES', 'EPERM'];

interface TraceOptions extends CounterOptions, FilterOptions, PeriodOptions, RocprofOptions {
  readonly force?: boolean;
  readonly times?: boolean;
  readonly stacks?: boolean;
}

const isAdded = (library: string): boolean => addedApis(currentBuild()).some(({ name }) => name === library);

/** The build's own functions come from its schema, which has their meanings. Those of added libraries and other releases follow. */
function selected(selection: string): Set<string> {
  const { functions } = buildSchema();
  return select(selection, [...functions, ...hookableFunctions().slice(functions.length)]);
}

function selectionOf(options: TraceOptions): string {
  const parts = rocprofSelection(options, isAdded('rccl'));
  const onlyExcludes = options.events?.trimStart().startsWith('!') ?? true;
  if (parts.length === 0 && onlyExcludes)
    parts.push(options.output === undefined ? DEFAULT_FOR_LINES : DEFAULT_SELECTION);
  if (options.events !== undefined) parts.push(options.events);
  if (options.failed) parts.push('!@gpu,!@memory');
  if (options.pmc) parts.push('@gpu-kernel');
  return parts.join(',');
}

/** A disk that takes nothing does not stop the program, which then counts what it drops. */
async function claimOutput(directory: string, force: boolean): Promise<(() => void) | undefined> {
  if (directory === '') throw new HipxError('-o needs the name of a folder');
  try {
    return await claimDirectory(directory, { force });
  } catch (error) {
    const cause = (error as Error).cause as NodeJS.ErrnoException | undefined;
    if (!DISK_REFUSES.includes(cause?.code ?? '')) throw error;
    warn(`${(error as Error).message}; the program runs all the same`);
    return undefined;
  }
}

/** A rank reads only its own files. */
function reportTrouble(directory: string): void {
  try {
    const opened = openFiles(directory, ownFileNames);
    const files = opened.files.filter(({ finished, missing }) => !finished || missing > 0);
    const troubled = new SavedTrace({ ...opened, files });
    const text = troubleText(troubled.faults, troubled.unfinishedKernels());
    if (text) warn(text.trimEnd());
  } catch (error) {
    if (!(error instanceof HipxError)) throw error; // there is no trace, which is said next
  }
}

async function trace(program: readonly string[], options: TraceOptions): Promise<ProgramEnd> {
  const { output, vgpu, failed = false } = options;
  const selection = selectionOf(options);
  const chosen = [...selected(selection)];
  if (chosen.length === 0) throw new HipxError(`"${selection}" leaves nothing to trace`);
  if (options.stacks && !chosen.some((name) => name.startsWith('hip')))
    throw new HipxError('--stacks needs calls of HIP in the trace; add -e @launch, or --hip-trace');
  selectCounters(options);
  const run = (directory: string, printer?: LivePrinter): Promise<ProgramEnd> => {
    const timing = timingOf(options);
    const env = {
      ...timing.env,
      HIPX_TRACE_STACKS: options.stacks ? '1' : '',
      HIPX_TRACE: resolve(directory),
      HIPX_TRACE_SELECT: selection,
      HIPX_TRACE_FAILED: failed ? '1' : '',
      HIPX_TRACE_FOLLOWER: printer ? String(process.pid) : '',
    };
    return runOrAttach({ ...timing, command: program, vgpu, env }, printer?.muted);
  };
  const hasDeviceWork = chosen.some((name) => name.startsWith('@gpu'));
  const nothing = failed
    ? 'no call failed'
    : `nothing matched ${selection}${(options.pid ?? options.delay ?? options.collectionPeriod ?? options.selectedRegions) ? ' while tracing was on' : ''}`;

  if (output !== undefined) {
    await loadTools(); // a mistake in one must not cost the earlier trace
    const release = await claimOutput(output, options.force ?? false);
    const result = await run(output).finally(release);
    const missed = gapsOfTrace(hasDeviceWork);
    reportTrouble(output);
    storeGaps(output, missed);
    if (readAttachments().length > 0 && missed.length === 0) reportIfEmpty(output, nothing);
    return result;
  }
  const printer = new LivePrinter(
    makeTemporaryFolder(),
    options.times ?? false,
    selection === DEFAULT_FOR_LINES,
  );
  const result = await run(printer.directory, printer).finally(() => {
    printer.finish();
  });
  if (readAttachments().length > 0 && printer.isEmpty && gapsOfTrace(hasDeviceWork).length === 0)
    warn(nothing);
  return result;
}

async function addRccl(): Promise<void> {
  try {
    await (await import('../../sdk/ts/tools/added-libraries.js')).addLibrary('rccl', {});
  } catch (error) {
    if (!(error instanceof HipxError)) throw error;
    // The options that its message names are that command's.
    throw new HipxError(`--rccl-trace needs \`hipx api add rccl\`, which says: ${error.message}`);
  }
}

export function define(command: Command, program: readonly string[]): void {
  addFilterOptions(command)
    .usage('[options] -- PROGRAM...')
    .description(
      "Trace HIP calls, device work and markers: as lines on stderr, or into a folder. End with the program's status.",
    )
    .option('-o, --output <DIR>', 'write a trace, with a file for each process')
    .option('--force', 'replace an earlier trace in DIR')
    .option('--times', "end each call's line with its duration")
    .option('--stacks', 'add host stacks to launches, copies, fills, allocations and waits');
  addRocprofOptions(addProgramOptions(addPeriodOptions(addCounterOptions(command))));
  command.action(async () => {
    const endOfPasses = await runPasses(command, program);
    if (endOfPasses) endLike(endOfPasses);
    const options = command.opts<TraceOptions>();
    await prepareToRun(command, program);
    if (options.rcclTrace && !isAdded('rccl')) await addRccl();
    endLike(await withRocprofFiles(options, (output) => trace(program, { ...options, output })));
  });
}
