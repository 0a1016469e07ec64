// Converts a trace to the files that rocprofv3 would have written, in their places.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';

import { makePrivateFolder, PRIVATE_FILE } from '../../base/files.js';
import { warn } from '../../base/messages.js';
import type { TracedProcess } from '../../core.js';
import type { OpenedFiles } from '../../formats/container/directory.js';
import { type JobPlace, jobPlace } from '../../formats/container/ranks.js';
import type { RecordedActivity } from '../../formats/trace/activity.js';
import { SavedTrace } from '../../formats/trace/trace.js';
import { type Agent, agentsOf } from './agents.js';
import { bareNamer, byProcess, type Conventions } from './exporter.js';
import { writeExport } from './index.js';

const ROCPROF_FORMATS = {
  rocpd: ['rocpd', '_results.db'],
  pftrace: ['perfetto', '_results.pftrace'],
  csv: ['csv', ''],
} as const;

export interface RocprofOutput {
  /** These two may have placeholders. */
  readonly directory: string;
  readonly prefix: string;
  readonly formats: readonly (keyof typeof ROCPROF_FORMATS)[];
  readonly mangledKernels?: boolean;
  readonly truncateKernels?: boolean;
  readonly kernelRename?: boolean;
  readonly agentIndex?: Conventions['agentIndex'];
  /** Which runs of each kernel keep their counters, counted from 1. */
  readonly kernelIterationRange?: readonly (readonly [first: number, last: number])[];
  /** One with a `gpu` is kept only on that. */
  readonly counters: readonly { readonly name: string; readonly gpu?: number }[];
}

const PLACEHOLDER = /%(?:env|ENV|q)\{(\w+)\}%?|\$(?:env|ENV)\{(\w+)\}|%(\w+)%|\{(\w+)\}|%([hpjrs])/g;

/** The program has hipx's process group and session, and takes its place among its siblings. */
function kinOfProcess(): Record<'pgid' | 'psid' | 'psize', string | number> {
  const [, , pgid = 0, psid = 0] = readFileSync('/proc/self/stat', 'utf8').replace(/.*\) /s, '').split(' ');
  const children = `/proc/${process.ppid}/task/${process.ppid}/children`;
  return {
    pgid,
    psid,
    psize: (existsSync(children) && readFileSync(children, 'utf8').match(/\d+/g)?.length) || 1,
  };
}

function expand(text: string, { host, pid, rank, command }: TracedProcess): string {
  const words = command.map((word) =>
    word
      .trim()
      .replaceAll('/', '_')
      .replace(/^\.*_*/, ''),
  );
  const [tag, args] = [basename(command[0] ?? ''), words.slice(1).join('_')];
  const [job, size] = [process.env.SLURM_JOB_ID ?? 0, jobPlace()?.size ?? 1];
  const launched = new Date(performance.timeOrigin - new Date().getTimezoneOffset() * 60_000).toISOString();
  const values = new Map<string, string | number>([
    ...words.map((word, index) => [`arg${index}`, word] as const),
    ...Object.entries({
      ...{ hostname: host, pid, job, rank: rank ?? 0, size, h: host, p: pid, j: job, r: rank ?? 0, s: size },
      ...{
        ppid: process.ppid,
        ...kinOfProcess(),
        nid: rank ?? pid,
        cwd: process.cwd(),
        tag,
        args,
        argt: tag + args,
        argv: words.join('_'),
      },
      ...{
        launch_date: launched.slice(0, 10),
        launch_time: `${launched.slice(0, 10)}_${launched.slice(11, 16).replace(':', '.')}`,
      },
    }),
  ]);
  return text.replace(PLACEHOLDER, (whole, ...groups: (string | undefined)[]) => {
    const variable = groups[0] ?? groups[1];
    if (variable) return process.env[variable] ?? '';
    return String(values.get(groups[2] ?? groups[3] ?? groups[4] ?? '') ?? whole);
  });
}

/** Of the kernels that have counters. */
interface Iterations {
  most: number;
  isAnyKept: boolean;
}

function conventionsFor(
  output: RocprofOutput,
  prefix: string,
  agents: readonly Agent[],
  iterations: Iterations,
): Conventions {
  const {
    mangledKernels,
    truncateKernels,
    kernelRename,
    kernelIterationRange: ranges = [],
    agentIndex = 'relative',
  } = output;
  const runs = new Map<number, number>();
  const bareName = bareNamer();
  const countersOf = (kernel: RecordedActivity): [string, number][] => {
    const run = (runs.get(kernel.kernelId) ?? 0) + 1;
    runs.set(kernel.kernelId, run);
    const sums = kernel.counterSums();
    if (sums.length === 0) return [];
    iterations.most = Math.max(iterations.most, run);
    if (ranges.length > 0 && !ranges.some(([first, last]) => run >= first && run <= last)) return [];
    iterations.isAnyKept = true;
    const gpu = agents[kernel.agentId]?.typeIndex;
    const wanted = output.counters.filter((counter) => (counter.gpu ?? gpu) === gpu);
    const unwanted = (name: string): boolean =>
      output.counters.some((each) => each.name === name) && !wanted.some((each) => each.name === name);
    return sums.filter(([name]) => !unwanted(name));
  };
  const kernelName = ({ name, mangledName, annotation }: RecordedActivity): string => {
    if (kernelRename && annotation) return annotation;
    if (mangledKernels) return `${mangledName}.kd`;
    return truncateKernels ? bareName(name) : name;
  };
  return { csvPrefix: prefix, agentIndex, kernelName, countersOf };
}

/**
 * Ranks under a hipx each may be given the same name, and end at any times. So the first to come leaves its
 * number in a hidden file, which also tells a later run of the job whose files it may replace.
 */
function isOtherRanks(stem: string, { rank, size }: JobPlace): boolean {
  const claim = join(dirname(stem), `.${basename(stem)}.of${size ?? ''}.hipx-rank`);
  try {
    makePrivateFolder(dirname(stem));
    writeFileSync(claim, `${rank}\n`, { flag: 'wx', mode: PRIVATE_FILE });
    return false;
  } catch {
    // If the folder is at fault, the export says so.
    return !existsSync(claim) || readFileSync(claim, 'utf8') !== `${rank}\n`;
  }
}

function stemFor(output: RocprofOutput, process: TracedProcess): string {
  const stemOf = (changes: Partial<TracedProcess>): string =>
    resolve(...[output.directory, output.prefix].map((text) => expand(text, { ...process, ...changes })));
  const [stem, place] = [stemOf({}), jobPlace()];
  const varies = (changes: Partial<TracedProcess>): boolean => stemOf(changes) !== stem;
  if (!place || place.size === 1 || varies({ rank: -1 }) || (varies({ pid: 0 }) && varies({ host: '' })))
    return stem;
  return isOtherRanks(stem, place) ? `${stem}_rank${place.rank}` : stem;
}

/** Each process gets files of its own. As in rocprofv3, they replace those of an earlier run. */
export async function writeRocprofFiles(opened: OpenedFiles, output: RocprofOutput): Promise<void> {
  const taken = new Set<string>();
  const iterations = { most: 0, isAnyKept: false };
  for (const sources of byProcess(new SavedTrace(opened))) {
    const { process } = sources[0];
    const wanted = stemFor(output, process);
    const stem = taken.has(wanted) ? `${wanted}_${process.pid}` : wanted;
    taken.add(stem);
    // The launcher's file has gaps that concern every process.
    const own = opened.files.filter(
      (file) => file.description.launcher === true || sources.some((each) => each.file === file),
    );
    const trace = new SavedTrace({ ...opened, files: own });
    for (const name of output.formats) {
      const [format, ending] = ROCPROF_FORMATS[name];
      const path = format === 'csv' ? dirname(stem) : stem + ending;
      const hasWritten = await writeExport(
        trace,
        { format, output: path, force: true },
        conventionsFor(output, basename(stem), agentsOf(process), iterations),
      );
      if (hasWritten) warn(`wrote ${stem}${ending || '_*.csv'}`);
    }
  }
  if (iterations.most > 0 && !iterations.isAnyKept)
    warn(
      `--kernel-iteration-range leaves no counters: runs count from 1, and no kernel had more than ${iterations.most}`,
    );
}
