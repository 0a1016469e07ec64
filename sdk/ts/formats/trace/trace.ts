// A saved trace: the files of all its processes, read as one.
import { type Gap, gapText, mergeGaps } from '../../api/gap.js';
import { HipxError } from '../../base/error.js';
import { type OpenedFiles, openFiles } from '../container/directory.js';
import type { TraceFile } from '../container/reader.js';
import { mergedEvents } from './merge.js';
import { type SharedTables, Source } from './source.js';
import type {
  Trace,
  TraceActivity,
  TraceCall,
  TracedFault,
  TracedProcess,
  TraceEvent,
  UnfinishedKernel,
} from './types.js';
import { faultsOf, unfinishedKernelsOf } from './unfinished.js';

/** Processes of one host share a clock. Those of different hosts meet by the time of day. */
function alignClocks(sources: readonly Source[]): void {
  const bootOfHost = new Map(sources.map((source) => [source.process.host, source.describedTime('booted')]));
  const bootOf = ({ process }: Source): bigint => bootOfHost.get(process.host) ?? 0n;
  const starts = sources
    .filter((source) => source.describedTime('started') > 0n)
    .map((source) => bootOf(source) + source.describedTime('started'));
  const first = starts.reduce((a, b) => (a < b ? a : b), starts[0] ?? 0n);
  for (const source of sources) source.startAt(source.process.host === '' ? 0n : first - bootOf(source));
}

function problemsOf({ file, process }: Source): string[] {
  const { finished, dropped, missing } = process;
  return [
    ...(finished ? [] : ['its process was killed, crashed, or is still running']),
    ...(dropped > 0 ? [`${dropped} records were dropped, as they could not be written`] : []),
    ...(missing > 0 ? [`${missing} kernels or copies had not ended`] : []),
    ...file.problems,
  ].map((problem) => `${file.path} is incomplete: ${problem}`);
}

export function gapsIn(files: readonly TraceFile[]): Gap[] {
  const named = mergeGaps(files.flatMap(({ description }) => description.gaps ?? []));
  const count = files.filter(({ hasUnnamedGaps }) => hasUnnamedGaps).length;
  if (named.length > 0 || count === 0) return named;
  return [
    { kind: 'process', reason: 'a process missed something, and could say what only on stderr', count },
  ];
}

export class SavedTrace implements Trace {
  readonly sources: readonly Source[];
  readonly processes: readonly TracedProcess[];
  readonly gaps: readonly Gap[];
  private readonly unreadable: readonly string[];

  constructor({ files, unreadable }: OpenedFiles) {
    const other = files.find(({ description }) => description.content !== 'trace');
    if (other) throw new HipxError(`${other.path} is a ${other.description.content}, not a trace`);
    const tables: SharedTables = new Map();
    const ofProcesses = files.filter(({ description }) => description.launcher !== true);
    this.sources = ofProcesses.map((file) => new Source(file, tables));
    this.gaps = gapsIn(files);
    this.processes = this.sources.map(({ process }) => process);
    this.unreadable = unreadable;
    alignClocks(this.sources);
  }

  get complete(): boolean {
    return this.problems.length === 0;
  }

  get dropped(): number {
    return this.processes.reduce((sum, { dropped }) => sum + dropped, 0);
  }

  get missing(): number {
    return this.processes.reduce((sum, { missing }) => sum + missing, 0);
  }

  get virtualGpu(): boolean {
    return this.processes.some(({ virtualGpu }) => virtualGpu);
  }

  get problems(): string[] {
    const gaps = this.gaps.map((gap) => `the trace is incomplete: ${gapText(gap)}`);
    return [...this.unreadable, ...gaps, ...this.sources.flatMap(problemsOf)];
  }

  get faults(): TracedFault[] {
    return this.sources.flatMap(faultsOf);
  }

  unfinishedKernels(): UnfinishedKernel[] {
    return this.sources.flatMap(unfinishedKernelsOf);
  }

  events(): Generator<TraceEvent> {
    return mergedEvents(this.sources);
  }

  [Symbol.iterator](): Iterator<TraceEvent> {
    return this.events();
  }

  *calls(): Generator<TraceCall> {
    for (const event of this.events()) if (event.kind === 'call') yield event;
  }

  *activity(): Generator<TraceActivity> {
    for (const event of this.events()) {
      if (event.kind === 'kernel' || event.kind === 'copy' || event.kind === 'fill') yield event;
    }
  }
}

/** Opens the folder that `hipx trace -o` wrote, or one file of it. It needs neither ROCm nor a build of hipx. */
export function openTrace(path: string): Trace {
  return new SavedTrace(openFiles(path));
}
