// Files in the user's cache. They only save time: whatever state they or their disk are in, nothing here throws.
import { lstatSync, readdirSync, readFileSync, rmdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { makePrivateFolder, PRIVATE_FILE, replaceFile } from './files.js';
import { userCacheDir } from './installation.js';

const DAY_MS = 24 * 3600 * 1000;
export const KEEP_UNUSED_MS = 30 * DAY_MS;
const MAX_FILES = 200;
const MAX_BYTES = 64 * 2 ** 20;

/** A folder of the cache. The limits hold for each. */
export type CacheName = 'code' | 'probes' | 'tools';

export function cachedPath(cache: CacheName, name: string): string {
  return join(userCacheDir(), cache, name);
}

/**
 * Each file has a copy beside it, and counts as damaged if the two differ. The copy is back to front, so that the same
 * damage to both shows too. Every start reads these files, and loading zlib for a checksum would take far longer.
 */
function withCopy(path: string): [string, string] {
  return [path, `${path}.copy`];
}

function readAndTouch(path: string): Buffer | undefined {
  const status = statSync(path);
  if (!status.isFile() || status.size > MAX_BYTES) return undefined;
  if (Date.now() - status.mtimeMs > DAY_MS) utimesSync(path, new Date(), new Date());
  return readFileSync(path);
}

export function readCached(cache: CacheName, name: string): Buffer | undefined {
  try {
    const [content, copy] = withCopy(cachedPath(cache, name)).map(readAndTouch);
    return copy && content?.equals(copy.reverse()) ? content : undefined;
  } catch {
    return undefined;
  }
}

/** Tells whether the file could be written. */
export function writeCached(cache: CacheName, name: string, content: Uint8Array): boolean {
  try {
    prune(join(userCacheDir(), cache));
    for (const [isCopy, path] of withCopy(cachedPath(cache, name)).entries()) {
      // A plain file is replaced in one step, since another start may be about to read it.
      if (lstatSync(path, { throwIfNoEntry: false })?.isFile() === false) rmSync(path, { recursive: true });
      makePrivateFolder(dirname(path));
      replaceFile(path, isCopy ? content.toReversed() : content, PRIVATE_FILE);
    }
    return true;
  } catch {
    return false;
  }
}

interface Entry {
  readonly path: string;
  readonly size: number;
  readonly mtimeMs: number;
}

/** Removes the empty folders that it meets, and follows no link. */
function entriesUnder(dir: string): Entry[] {
  return readdirSync(dir).flatMap((name) => {
    const path = join(dir, name);
    const status = lstatSync(path);
    if (!status.isDirectory()) return { path, size: status.size, mtimeMs: status.mtimeMs };
    const entries = entriesUnder(path);
    if (entries.length === 0) rmdirSync(path);
    return entries;
  });
}

/** Keeps the files that were used last, and room for one more with its copy. */
function prune(dir: string): void {
  if (!lstatSync(dir, { throwIfNoEntry: false })?.isDirectory()) return;
  let bytes = 0;
  for (const [index, entry] of entriesUnder(dir)
    .sort((a, b) => b.mtimeMs - a.mtimeMs)
    .entries()) {
    bytes += entry.size;
    if (index + 2 >= MAX_FILES || bytes > MAX_BYTES || Date.now() - entry.mtimeMs > KEEP_UNUSED_MS)
      rmSync(entry.path, { force: true });
  }
}
