// A folder for the program's files that lasts no longer than this process, however that ends. If it is killed,
// the signal witness removes the folder. If the witness is killed too, the next run does.
import {
  closeSync,
  constants,
  lstatSync,
  mkdtempSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statfsSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

import { HipxError } from '../base/error.js';
import { PRIVATE_FILE } from '../base/files.js';
import { loadAddon } from '../bridge/addon.js';

const PREFIX = 'hipx-trace-';
/** Locked by the folder's owner. */
const LOCK = 'lock';
const AMPLE_BYTES = 32 << 20;

let inUse: string | undefined;

export const temporaryFolderInUse = (): string | undefined => inUse;

function freeBytes(folder: string): number {
  try {
    const { bavail, bsize } = statfsSync(folder);
    return Math.min(bavail * bsize, AMPLE_BYTES);
  } catch {
    return -1;
  }
}

function removeIfAbandoned(folder: string): void {
  try {
    const status = lstatSync(folder);
    if (!status.isDirectory() || status.uid !== process.geteuid?.()) return;
    const lock = openSync(join(folder, LOCK), constants.O_RDWR | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const isAbandoned = loadAddon().tryToLock(lock);
    closeSync(lock);
    if (isAbandoned) rmSync(folder, { recursive: true, force: true });
  } catch {
    // It is just being made or removed.
  }
}

function makeIn(parent: string): string {
  for (const name of readdirSync(parent)) if (name.startsWith(PREFIX)) removeIfAbandoned(join(parent, name));
  const folder = mkdtempSync(resolve(parent, PREFIX));
  // It gets its name only once it is locked. It stays open for good.
  const draft = join(folder, `${LOCK}.new`);
  if (loadAddon().tryToLock(openSync(draft, 'w', PRIVATE_FILE))) renameSync(draft, join(folder, LOCK));
  return folder;
}

/** In TMPDIR, unless that is short of room and another place has more. The caller removes it when it is done. */
export function makeTemporaryFolder(): string {
  let reason = '';
  for (const parent of [tmpdir(), '/dev/shm', '/tmp'].sort((a, b) => freeBytes(b) - freeBytes(a))) {
    try {
      return (inUse = makeIn(parent));
    } catch (error) {
      reason ||= (error as Error).message;
    }
  }
  throw new HipxError(`cannot make a temporary folder: ${reason}`);
}
