// The folder of a trace or a recording: a file for each process, from one run.
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';

import { cannotRead, HipxError } from '../../base/error.js';
import { makePrivateFolder } from '../../base/files.js';
import { contentsPathFor, FILE_EXTENSION } from './layout.js';
import { jobPlace, mayBeSiblings } from './ranks.js';
import { TraceFile } from './reader.js';

export function traceFileNames(directory: string): string[] {
  return readdirSync(directory).filter((name) => name.endsWith(FILE_EXTENSION));
}

/** All but those of the other ranks of this process's job. */
export function ownFileNames(directory: string): string[] {
  const place = jobPlace();
  return traceFileNames(directory).filter((name) => !mayBeSiblings(name, place));
}

export function cannotWriteTo(directory: string, cause: unknown): HipxError {
  return new HipxError(`cannot write to ${directory}: ${(cause as Error).message}`, { cause });
}

/** Makes the folder. Throws if an earlier run's files are in it; `force` removes those, and nothing else. */
export function prepareDirectory(directory: string, { force = false } = {}): void {
  try {
    makePrivateFolder(directory);
    const earlier = ownFileNames(directory).map((name) => join(directory, name));
    if (earlier.length > 0 && !force)
      throw new HipxError(
        `${directory} holds an earlier run; choose another folder, or replace it with --force`,
      );
    for (const path of [...earlier.map(contentsPathFor), ...earlier]) rmSync(path, { force: true });
  } catch (error) {
    throw error instanceof HipxError ? error : cannotWriteTo(directory, error);
  }
}

function pathsIn(path: string, namesIn: typeof traceFileNames): string[] {
  try {
    return statSync(path).isDirectory() ? namesIn(path).map((name) => join(path, name)) : [path];
  } catch (error) {
    throw cannotRead(path, error);
  }
}

export interface OpenedFiles {
  /** By rank, host and process id. There is at least one. */
  readonly files: readonly TraceFile[];
  /** Why each of the others could not be read. */
  readonly unreadable: readonly string[];
}

/** Opens the files of a folder, or one file. Throws if none can be read. */
export function openFiles(path: string, namesIn = traceFileNames): OpenedFiles {
  const files: TraceFile[] = [];
  const unreadable: string[] = [];
  for (const each of pathsIn(path, namesIn).sort()) {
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
