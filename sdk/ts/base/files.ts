// Files and folders. A file is written so that readers see the old content or the new.
import {
  accessSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';

import { cannotRead, HipxError } from './error.js';

/** The mode of a file that is the user's alone. */
export const PRIVATE_FILE = 0o600;

/** Opens the file, and closes it after `use`. One that this makes is the user's alone. */
export function withFile<T>(path: string, flags: string | number, use: (descriptor: number) => T): T {
  const descriptor = openSync(path, flags, PRIVATE_FILE);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** `mode` is made of `constants.R_OK`, `W_OK` and `X_OK`. */
export function canAccess(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

/** Empty if there is no such file. Any other failure is thrown. */
export function textIfPresent(path: string): string {
  return existsSync(path) ? readFileSync(path, 'utf8') : '';
}

/** Empty on any failure, for the files of /proc and /sys. */
export function textIfReadable(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** The first bytes of a file, or of a pipe. */
export function readAtMost(path: string, limit: number): Buffer {
  const bytes = Buffer.alloc(limit);
  let length = 0;
  withFile(path, 'r', (descriptor) => {
    for (let count = 1; count > 0 && length < limit; length += count)
      count = readSync(descriptor, bytes, length, limit - length, null);
  });
  return bytes.subarray(0, length);
}

/** A file that a user has typed, of at most 1 MiB. `what` holds its path. */
export function readTypedFile(path: string, what = path): Buffer {
  const limit = 2 ** 20;
  let bytes: Buffer;
  try {
    bytes = readAtMost(path, limit + 1);
  } catch (error) {
    throw cannotRead(what, error);
  }
  if (bytes.length > limit) throw new HipxError(`${what} is larger than 1 MiB, which is the limit`);
  return bytes;
}

/** With its parents, for this user alone. Node's recursive mkdir reports a read-only disk as ENOENT. */
export function makePrivateFolder(path: string): void {
  if (dirname(path) !== path && !existsSync(dirname(path))) makePrivateFolder(dirname(path));
  try {
    mkdirSync(path, 0o700);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}

/** Files that are written beside their places, and get their names only when all are whole. */
export class Drafts {
  private readonly destinations = new Map<string, string>();

  /** Where to write what is meant for `destination`. No process id will do, as hosts may share the folder. */
  pathFor(destination: string): string {
    const draft = `${destination}.${Math.random().toString(36).slice(2)}.part`;
    this.destinations.set(draft, destination);
    return draft;
  }

  /** Leaves the file and its time alone when it already has this content. */
  write(destination: string, content: string | Uint8Array, mode?: number): void {
    if (existsSync(destination) && readFileSync(destination).equals(Buffer.from(content))) return;
    mkdirSync(dirname(destination), { recursive: true });
    writeFileSync(this.pathFor(destination), content, { mode });
  }

  publish(): void {
    for (const [draft, destination] of this.destinations) {
      renameSync(draft, destination);
      this.destinations.delete(draft);
    }
  }

  /** Removes those that are not published. */
  discard(): void {
    for (const draft of this.destinations.keys()) if (existsSync(draft)) rmSync(draft);
  }
}

export function replaceFile(path: string, content: string | Uint8Array, mode?: number): void {
  const drafts = new Drafts();
  try {
    drafts.write(path, content, mode);
    drafts.publish();
  } finally {
    drafts.discard();
  }
}

/** Every file under `dir`, relative to it and sorted. Links to folders are not followed: hsa/hsa is one to itself. */
export function filesUnder(dir: string): string[] {
  if (!existsSync(dir)) return [];
  return readdirSync(dir, { withFileTypes: true })
    .flatMap((entry) => {
      const path = join(dir, entry.name);
      if (entry.isDirectory()) return filesUnder(path).map((file) => join(entry.name, file));
      return statSync(path, { throwIfNoEntry: false })?.isFile() ? [entry.name] : [];
    })
    .sort();
}
