// The folder of a trace or a recording: a file for each process, from one run.
import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { HipxError } from '../../../../setup/error.js';
import { FILE_EXTENSION } from './layout.js';
import { TraceFile } from './reader.js';

/** Open MPI's, MPICH's, PMIx's and Slurm's. runtime/trace/description.cpp has the same. */
const RANK_VARIABLES = [
  ['OMPI_COMM_WORLD_RANK', 'OMPI_COMM_WORLD_SIZE'],
  ['PMI_RANK', 'PMI_SIZE'],
  ['PMIX_RANK', 'SLURM_STEP_NUM_TASKS'],
  ['SLURM_PROCID', 'SLURM_STEP_NUM_TASKS'],
] as const;

export interface JobPlace {
  readonly rank: number;
  readonly size?: number;
}

function countIn(text: string | undefined): number | undefined {
  return /^\d{1,9}$/.test(text ?? '') ? Number(text) : undefined;
}

export function jobPlace(env: NodeJS.ProcessEnv = process.env): JobPlace | undefined {
  for (const [rankName, sizeName] of RANK_VARIABLES) {
    const rank = countIn(env[rankName]);
    if (rank !== undefined) return { rank, size: countIn(env[sizeName]) };
  }
  return undefined;
}

export function fileNameFor(place: JobPlace | undefined, host: string, pid: number): string {
  const rank = place ? `rank${place.rank}${place.size === undefined ? '' : `of${place.size}`}-` : '';
  return `${rank}${host.replace(/[^\w.-]/g, '_')}-${pid}${FILE_EXTENSION}`;
}

export function traceFileNames(directory: string): string[] {
  return readdirSync(directory).filter((name) => name.endsWith(FILE_EXTENSION));
}

/** Ranks start at different times, so each leaves alone what another rank of the same job may have written. */
function mayBeSiblings(name: string, place: JobPlace | undefined): boolean {
  const [, rank, size] = /^rank(\d+)(?:of(\d+))?-/.exec(name) ?? [];
  return !!place && rank !== undefined && Number(rank) !== place.rank && countIn(size) === place.size;
}

/** With its parents, for this user alone. Node's recursive mkdir reports a read-only disk as ENOENT. */
export function makeFolder(path: string): void {
  if (dirname(path) !== path && !existsSync(dirname(path))) makeFolder(dirname(path));
  try {
    mkdirSync(path, 0o700);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}

/** Makes the folder. Throws if an earlier run's files are in it; `force` removes those, and nothing else. */
export function prepareDirectory(directory: string, { force = false } = {}): void {
  const place = jobPlace();
  try {
    makeFolder(directory);
    const earlier = traceFileNames(directory).filter((name) => !mayBeSiblings(name, place));
    if (earlier.length > 0 && !force)
      throw new HipxError(
        `${directory} holds an earlier run; choose another folder, or replace it with --force`,
      );
    for (const name of earlier) rmSync(join(directory, name), { force: true });
  } catch (error) {
    if (error instanceof HipxError) throw error;
    throw new HipxError(`cannot write to ${directory}: ${(error as Error).message}`, { cause: error });
  }
}

function pathsIn(path: string): string[] {
  try {
    return statSync(path).isDirectory() ? traceFileNames(path).map((name) => join(path, name)) : [path];
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new HipxError(
      `cannot read ${path}: ${code === 'ENOENT' ? 'there is no such file or folder' : message}`,
    );
  }
}

export interface OpenedFiles {
  /** By rank, host and process id. There is at least one. */
  readonly files: readonly TraceFile[];
  /** Why each of the others could not be read. */
  readonly unreadable: readonly string[];
}

/** Opens the files of a folder, or one file. Throws if none can be read. */
export function openFiles(path: string): OpenedFiles {
  const files: TraceFile[] = [];
  const unreadable: string[] = [];
  for (const each of pathsIn(path).sort()) {
    try {
      files.push(new TraceFile(each));
    } catch (error) {
      if (!(error instanceof HipxError)) throw error;
      unreadable.push(error.message);
    }
  }
  if (files.length === 0) throw new HipxError(unreadable[0] ?? `${path} holds no ${FILE_EXTENSION} file`);
  files.sort(
    ({ description: a }, { description: b }) =>
      (a.rank ?? -1) - (b.rank ?? -1) || Number(a.host > b.host) - Number(a.host < b.host) || a.pid - b.pid,
  );
  return { files, unreadable };
}
