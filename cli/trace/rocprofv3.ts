// rocprofv3's options for what to trace, and for the files to write.
import { mkdtempSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { type Command, InvalidArgumentError, Option } from 'commander';

import { HipxError } from '../../sdk/ts/base/error.js';
import { makePrivateFolder } from '../../sdk/ts/base/files.js';
import { warn } from '../../sdk/ts/base/messages.js';
import { writeAll } from '../../sdk/ts/base/standard-streams.js';
import { cannotWriteTo, openFiles, ownFileNames } from '../../sdk/ts/formats/container/directory.js';
import { SavedTrace } from '../../sdk/ts/formats/trace/trace.js';
import type { RocprofOutput } from '../../sdk/ts/tools/export/rocprofv3-files.js';
import { parseCounters, parseIterations, truthOf } from '../../sdk/ts/tools/trace/rocprofv3-input.js';
import { readTrace } from './reading.js';

/** The wider come first, so that a narrower one which is false takes its part away again. */
const SELECTING_FLAGS = {
  '-s, --sys-trace': '@hip,@hsa,@marker,@gpu,@memory',
  '-r, --runtime-trace': '@hip-runtime,@marker,@gpu,@memory',
  '--hip-trace': '@hip',
  '--hsa-trace': '@hsa',
  '--hip-runtime-trace': '@hip-runtime',
  '--hip-compiler-trace': '@hip-compiler',
  '--hsa-core-trace': '@hsa-core',
  '--hsa-amd-trace': '@hsa-amd',
  '--hsa-image-trace': 'hsa_ext_*',
  '--marker-trace': '@marker',
  '--rccl-trace': '@rccl',
  '--kernel-trace': '@gpu-kernel',
  '--memory-copy-trace': '@gpu-copy,@gpu-fill',
  '--memory-allocation-trace': '@memory',
};
const SWITCHES = {
  '-M, --mangled-kernels': 'name kernels by their symbols',
  '-T, --truncate-kernels': 'name kernels without namespaces and arguments',
  '--kernel-rename': 'name kernels by the ROCTx ranges round their launch',
  '--stats': 'write the _stats files, which CSV always has',
  '-S, --summary': 'print what `hipx stats` would, on stderr',
  '-D, --summary-per-domain': 'the same',
  '-L, --list-avail': 'only list the counters',
};
/** These tune rocprofv3 itself. */
const WITHOUT_MEANING =
  `log-level output-config perfetto-backend perfetto-buffer-size perfetto-buffer-fill-policy
  perfetto-shmem-size-hint rocm-root sdk-soversion sdk-version readlink realpath suppress-marker-preload
  disable-signal-handlers pmc-group-interval summary-groups`.split(/\s+/);
/** These ask for something that hipx does not give. */
const LACKING =
  `scratch-memory-trace kokkos-trace rocdecode-trace rocjpeg-trace hsa-finalizer-trace hsa-finalize-trace group-by-queue
  echo extra-counters minimum-output-data benchmark-mode summary-units summary-output-file
  pc-sampling-beta-enabled pc-sampling-unit pc-sampling-method pc-sampling-interval advanced-thread-trace att
  att-library-path att-target-cu att-simd-select att-buffer-size att-shader-engine-mask att-gpu-index att-perfcounters
  att-perfcounter-ctrl att-activity att-serialize-all`.split(/\s+/);
const SHORT_FLAGS: Readonly<Record<string, string>> = { 'extra-counters': '-E, ', 'summary-units': '-u, ' };
const HAS_PLACEHOLDER = /%\w+%|%[hpjrs]|\{\w+\}/;
const FORMATS = ['rocpd', 'csv', 'pftrace'] as const;
const LACKING_FORMATS = ['json', 'otf2'];

export interface RocprofOptions extends Omit<RocprofOutput, 'directory' | 'prefix' | 'formats' | 'counters'> {
  readonly output?: string;
  readonly outputDirectory?: string;
  readonly outputFile?: string;
  readonly outputFormat?: readonly string[];
  readonly pmc?: readonly string[];
  readonly preload?: readonly string[];
  /** The folder of this pass within the output's. */
  readonly passFolder?: string;
  readonly [flag: string]: unknown;
}

const keyOf = (flags: string): string => new Option(flags).attributeName();

/** For an option with several values, each of which may stand for several. */
function gathering<T>(parse: (text: string) => T[]): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => {
    try {
      return [...earlier, ...parse(text)];
    } catch (error) {
      throw new InvalidArgumentError((error as Error).message);
    }
  };
}

function parseFormats(text: string): string[] {
  const names = text
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (names.every((name) => [...FORMATS, ...LACKING_FORMATS].includes(name))) return names;
  throw new HipxError(`The formats are ${FORMATS.join(', ')}.`);
}

/** rocprofv3's switches may have a value: `--hip-trace false`, `--hip-trace=1`. */
function withoutTruthValues(words: readonly string[], options: readonly Option[]): string[] {
  const rest = [...words];
  for (let at = 0; at < rest.length; at++) {
    const [flag, joined] = (rest[at] as string).split(/=(.*)/s);
    const option = options.find((each) => each.isBoolean() && (each.long === flag || each.short === flag));
    const value = truthOf(joined ?? rest[at + 1] ?? '');
    if (!option || value === undefined) continue;
    const wanted = value ? option : options.find(({ long }) => long === `--no-${option.name()}`);
    rest.splice(at--, joined === undefined ? 2 : 1, ...(wanted?.long ? [wanted.long] : []));
  }
  return rest;
}

export function addRocprofOptions(command: Command): Command {
  command
    .optionsGroup("rocprofv3's options:")
    .option(
      '-i, --input <FILE>',
      'read options from a text, YAML or JSON file, and run the program once for each job',
    )
    .option('-d, --output-directory <DIR>', "write rocprofv3's files there; -o then means --output-file")
    .option('--output-file <PREFIX>', 'the start of their names; %hostname%/%pid% by default')
    .option(
      '-f, --output-format <FORMATS...>',
      `${FORMATS.join(', ')}; the first by default`,
      gathering(parseFormats),
    )
    .option(
      '--kernel-iteration-range <RANGES...>',
      'keep the counters of only these runs of each kernel',
      gathering(parseIterations),
    )
    .option('--preload <LIBRARIES...>', 'put these at the start of LD_PRELOAD')
    .addOption(
      new Option('-A, --agent-index <KIND>', 'how CSV numbers agents').choices([
        'absolute',
        'relative',
        'type-relative',
      ]),
    );
  for (const [flags, text] of Object.entries({ ...SWITCHES, ...SELECTING_FLAGS })) {
    command.option(flags, text);
    command.addOption(new Option(flags.replace(/.*--/, '--no-')).hideHelp());
  }
  const parse = command.parseOptions.bind(command);
  command.parseOptions = (words) => parse(withoutTruthValues(words, command.options));
  for (const name of [...WITHOUT_MEANING, ...LACKING])
    command.addOption(new Option(`${SHORT_FLAGS[name] ?? ''}--${name} [VALUES...]`).hideHelp());
  return command.addOption(new Option('--job <JSON>').hideHelp());
}

export function wantsRocprofFiles(options: RocprofOptions): boolean {
  const keys = [
    'input',
    'outputDirectory',
    'outputFile',
    'outputFormat',
    'agentIndex',
    'kernelIterationRange',
  ];
  const flags = [...Object.keys(SWITCHES), ...[...WITHOUT_MEANING, ...LACKING].map((name) => `--${name}`)];
  return [...keys, ...flags.map(keyOf)].some((key) => options[key]);
}

/** The patterns that the flags stand for. */
export function rocprofSelection(options: RocprofOptions, hasRccl: boolean): string[] {
  const parts: string[] = [];
  for (const [flags, patterns] of Object.entries(SELECTING_FLAGS)) {
    const [value, isBundle] = [options[keyOf(flags)], !flags.startsWith('--')];
    if (value === true) parts.push(isBundle && hasRccl ? `${patterns},@rccl` : patterns);
    const takesAway = value === false && parts.length > 0 && !isBundle && (hasRccl || patterns !== '@rccl');
    if (takesAway) parts.push(patterns.replace(/^|,/g, '$&!'));
  }
  if (parts.length === 0 && options.pmc && wantsRocprofFiles(options)) parts.push('@gpu-kernel');
  return parts;
}

function formatsOf({ outputFormat = ['rocpd'] }: RocprofOptions): RocprofOutput['formats'] {
  const formats = FORMATS.filter((name) => outputFormat.includes(name));
  const lacking = LACKING_FORMATS.filter((name) => outputFormat.includes(name)).join(' or ');
  if (lacking)
    warn(`hipx cannot write rocprofv3's ${lacking}${formats.length > 0 ? '' : ', so it writes rocpd'}`);
  return formats.length > 0 ? formats : ['rocpd'];
}

/** It lies beside the output, since /tmp is often small, and above any folder whose name is not known yet. */
function makeTraceFolder(directory: string): string {
  const unknownFrom = directory.search(/[%${]/);
  const parent = unknownFrom < 0 ? directory : dirname(`${directory.slice(0, unknownFrom)}x`);
  try {
    makePrivateFolder(parent);
    return mkdtempSync(join(parent, 'hipx-trace-'));
  } catch (error) {
    throw cannotWriteTo(parent, error);
  }
}

async function convert(folder: string, output: RocprofOutput, hasSummary: boolean): Promise<void> {
  const opened = openFiles(folder, ownFileNames);
  const { writeRocprofFiles } = await import('../../sdk/ts/tools/export/rocprofv3-files.js');
  const trace = new SavedTrace(opened);
  await readTrace(trace, undefined, () => writeRocprofFiles(opened, output));
  if (hasSummary) {
    const summary = new (await import('../../sdk/ts/tools/stats/summary.js')).Summary();
    for (const source of trace.sources) summary.add(source);
    writeAll(2, (await import('../../sdk/ts/tools/stats/report.js')).statsText(trace, summary));
  } else if (trace.virtualGpu) warn('this ran on the virtual GPU, whose times say nothing of hardware');
}

/** Calls `trace` with the folder for the trace, if any, and then writes the files that rocprofv3's options ask for. */
export async function withRocprofFiles<T>(
  options: RocprofOptions,
  trace: (folder?: string) => Promise<T>,
): Promise<T> {
  for (const name of LACKING) {
    const value = options[keyOf(`--${name}`)] as true | string[] | undefined;
    if (value && truthOf(String(value)) !== false)
      warn(`hipx lacks rocprofv3's --${name}, so it has no effect`);
  }
  const { output, outputDirectory, outputFile, preload, passFolder = '' } = options;
  if (preload) process.env.LD_PRELOAD = [...preload, process.env.LD_PRELOAD].filter(Boolean).join(':');
  if (!wantsRocprofFiles(options)) return trace(output);

  // Without -d and without placeholders, -o is hipx's own: the folder in which the trace stays.
  const keepsTrace = output !== undefined && outputDirectory === undefined && !HAS_PLACEHOLDER.test(output);
  const namesFolder = keepsTrace || outputFile !== undefined;
  const directory = join(outputDirectory ?? (namesFolder ? output : undefined) ?? '.', passFolder);
  const prefix = (namesFolder ? outputFile : output) ?? '%hostname%/%pid%';
  const files = {
    ...options,
    directory,
    prefix,
    formats: formatsOf(options),
    counters: parseCounters(options.pmc ?? []),
  };
  const folder = keepsTrace ? directory : makeTraceFolder(directory);
  let mayRemove = !keepsTrace;
  try {
    const result = await trace(folder);
    if (ownFileNames(folder).length === 0) return result;
    const hasSummary = !!(options.summary || options.summaryPerDomain || options.summaryGroups);
    await convert(folder, files, hasSummary).catch((error: unknown) => {
      mayRemove = false;
      warn(`the trace stays in ${folder}, for \`hipx export\``);
      throw error;
    });
    return result;
  } finally {
    if (mayRemove) rmSync(folder, { recursive: true, force: true });
  }
}
