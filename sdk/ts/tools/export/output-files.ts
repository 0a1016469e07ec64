// The files of an export. None has its name until all are whole, so a failure leaves what was there.
import { closeSync, openSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';

import { writeAll } from '../../base/standard-streams.js';
import { FILE_EXTENSION } from '../../formats/container/layout.js';
import { HipxError } from '../../base/error.js';
import { Drafts, makePrivateFolder, PRIVATE_FILE } from '../../base/files.js';

export interface OutputFile {
  readonly write: (bytes: Uint8Array) => void;
  readonly close: () => void;
}

function attempt<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof HipxError || (error as NodeJS.ErrnoException).code === 'EPIPE') throw error;
    throw new HipxError(`cannot write ${path}: ${(error as Error).message}`);
  }
}

export class OutputFiles {
  isEmpty = true;
  private readonly drafts = new Drafts();

  constructor(private readonly mayReplace: boolean) {}

  /** "-" is the standard output. */
  create(path: string): OutputFile {
    this.isEmpty = false;
    const descriptor = path === '-' ? 1 : attempt(path, () => this.open(path));
    return {
      write: (bytes) => attempt(path, () => writeAll(descriptor, bytes)),
      close: () => attempt(path, () => descriptor !== 1 && closeSync(descriptor)),
    };
  }

  /** For a writer that opens the file itself, and seeks in it. Gives the path of an empty file. */
  draftPath(path: string): string {
    this.isEmpty = false;
    return attempt(path, () => {
      const draft = path === '-' ? undefined : this.draftFor(path);
      if (!draft) throw new HipxError('this format cannot be streamed, so -o must name a regular file');
      closeSync(openSync(draft, 'wx', PRIVATE_FILE));
      return draft;
    });
  }

  publish(): void {
    attempt('the export', () => this.drafts.publish());
  }

  removeDrafts(): void {
    this.drafts.discard();
  }

  private open(path: string): number {
    const draft = this.draftFor(path);
    return draft ? openSync(draft, 'wx', PRIVATE_FILE) : openSync(path, 'w');
  }

  /** Undefined for a device or a pipe, which is written in place. */
  private draftFor(path: string): string | undefined {
    if (path.endsWith(FILE_EXTENSION))
      throw new HipxError(`${path} is the name of a trace file; choose another`);
    const existing = statSync(path, { throwIfNoEntry: false });
    if (existing?.isDirectory()) throw new HipxError(`${path} is a folder, and this format is one file`);
    if (existing && !existing.isFile()) return undefined;
    if (existing && existing.size > 0 && !this.mayReplace)
      throw new HipxError(`${path} exists; choose another name, or replace it with --force`);
    makePrivateFolder(dirname(path));
    // A link, such as /dev/stdout, stays one.
    const target = existing ? realpathSync(path) : path;
    return this.drafts.pathFor(target);
  }
}
