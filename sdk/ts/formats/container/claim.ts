// Lets one command at a time write a folder, or the ranks of one job.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';

import { HipxError } from '../../base/error.js';
import { makePrivateFolder } from '../../base/files.js';
import { isLocked, takeTemporaryLock } from '../../base/lock.js';
import { warn } from '../../base/messages.js';
import { cannotWriteTo, ownFileNames, prepareDirectory } from './directory.js';
import { jobPlace, mayBeSiblings, rankPrefix } from './ranks.js';
import { TraceFile } from './reader.js';

const LOCK_NAME = 'hipx.lock';

/** A traced process holds a lock on its file, and may outlive the command that started it. */
function mayBeOpen(path: string): boolean {
  try {
    return !new TraceFile(path).finished;
  } catch {
    return true;
  }
}

async function hasOtherWriter(directory: string, ownLock: string): Promise<boolean> {
  const place = jobPlace();
  const locks = readdirSync(directory).filter(
    (name) => name.endsWith(LOCK_NAME) && name !== ownLock && !mayBeSiblings(name.slice(1), place),
  );
  const files = ownFileNames(directory).filter((name) => mayBeOpen(join(directory, name)));
  for (const name of [...locks, ...files]) if (await isLocked(join(directory, name))) return true;
  return false;
}

/** Like `prepareDirectory`, but refuses a folder that is being written. Gives the function that ends the claim. */
export async function claimDirectory(directory: string, { force = false } = {}): Promise<() => void> {
  const ownLock = `.${rankPrefix(jobPlace())}${LOCK_NAME}`;
  let release: (() => void) | undefined;
  let isBusy = false;
  try {
    makePrivateFolder(directory);
    release = await takeTemporaryLock(join(directory, ownLock), false);
    isBusy = !release || (await hasOtherWriter(directory, ownLock));
  } catch (error) {
    release?.();
    release = undefined;
    if (!(error instanceof HipxError)) throw cannotWriteTo(directory, error);
    // Some cluster file systems have no locks.
    warn(`${error.message}; another command that writes to ${directory} would not be noticed`);
  }
  try {
    if (isBusy) throw new HipxError(`another run is writing to ${directory}; choose another folder`);
    prepareDirectory(directory, { force });
  } catch (error) {
    release?.();
    throw error;
  }
  return () => release?.();
}
