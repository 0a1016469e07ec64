import { entryOf, groupBy } from '../../base/group.js';
import type { RecordedActivity } from '../../formats/trace/activity.js';
import type { RecordedCall } from '../../formats/trace/events.js';
import type { MergedEvent, ReadOptions } from '../../formats/trace/merge.js';
import type { Source } from '../../formats/trace/source.js';
import type { SavedTrace } from '../../formats/trace/trace.js';
import type { TraceAllocation, TraceMarker } from '../../formats/trace/types.js';
import type { OutputFiles } from './output-files.js';

/** What rocprofv3's options can change in its files. */
export interface Conventions {
  /** In place of the host's folder and the process id. */
  readonly csvPrefix?: string;
  readonly agentIndex: 'absolute' | 'relative' | 'type-relative';
  kernelName(kernel: RecordedActivity): string;
  /** Called once for each kernel, in order. */
  countersOf(kernel: RecordedActivity): [string, number][];
}

export const DEFAULT_CONVENTIONS: Conventions = {
  agentIndex: 'relative',
  kernelName: ({ name }) => name,
  countersOf: (kernel) => kernel.counterSums(),
};

/** "scale" for "void ns::scale<float>(float*, int)". */
function bareName(name: string): string {
  let bare = name.replace(/ \[clone .*\]$/, '');
  for (let before = ''; before !== bare;) [before, bare] = [bare, bare.replace(/<[^<>]*>|\([^()]*\)/g, '')];
  return /[^\s:]+(?=\s*$)/.exec(bare)?.[0] ?? name;
}

export function bareNamer(): (name: string) => string {
  const known = new Map<string, string>();
  return (name) => entryOf(known, name, () => bareName(name));
}

export interface ExportJob {
  readonly trace: SavedTrace;
  readonly reading: ReadOptions;
  readonly files: OutputFiles;
  readonly path: string;
  readonly conventions: Conventions;
}

/** Takes the events of one process. */
export interface EventSink {
  addCall(call: RecordedCall): void;
  addMarker(marker: TraceMarker): void;
  addAllocation(allocation: TraceAllocation): void;
  addActivity(work: RecordedActivity): void;
}

export function addEvent(sink: EventSink, event: MergedEvent): void {
  switch (event.kind) {
    case 'call':
      // ROCTx calls are written as the markers that they make.
      return event.domain === 'roctx' ? undefined : sink.addCall(event);
    case 'range':
    case 'mark':
      return sink.addMarker(event);
    case 'alloc':
    case 'free':
      return sink.addAllocation(event);
    default:
      return sink.addActivity(event);
  }
}

/** What the module of each format exports. */
export interface Exporter {
  write(job: ExportJob): void;
}

/** The files of each process. Exports take one process at a time, so their memory does not grow with a job's size. */
export function byProcess({ sources }: SavedTrace): [Source, ...Source[]][] {
  const groups = groupBy(sources, ({ process }) => `${process.pid} ${process.rank} ${process.host}`);
  return [...groups.values()] as [Source, ...Source[]][];
}

/** For the files of one process. */
export function threadNamesIn(sources: readonly Source[]): Map<number, string> {
  return new Map(sources.flatMap(({ threadNames }) => [...threadNames]));
}

/** Neither Spark nor SQLite has unsigned integers. */
export const signed = (value: bigint): bigint => BigInt.asIntN(64, value);
