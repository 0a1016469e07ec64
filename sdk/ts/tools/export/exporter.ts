import { groupBy } from '../../base/group.js';
import type { ReadOptions } from '../../formats/trace/merge.js';
import type { Source } from '../../formats/trace/source.js';
import type { SavedTrace } from '../../formats/trace/trace.js';
import type { OutputFiles } from './output-files.js';

export interface ExportJob {
  readonly trace: SavedTrace;
  readonly reading: ReadOptions;
  readonly files: OutputFiles;
  readonly path: string;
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
