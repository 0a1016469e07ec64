// A lock between processes that the kernel releases when its holder dies, so that none is ever stale.
import { spawn } from 'node:child_process';
import { closeSync, existsSync, fstatSync, mkdirSync, openSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { HipxError } from './error.js';
import { PRIVATE_FILE } from './files.js';

const BUSY = 100;
const WITHOUT_WAITING = ['--nonblock', '--conflict-exit-code', String(BUSY)];

/** Node has no flock(2). The command locks our open file, and the lock stays with it when the command ends. */
function flock(path: string, descriptor: number, options: readonly string[]): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const child = spawn('flock', [...options, '3'], { stdio: ['ignore', 'ignore', 'pipe', descriptor] });
    let complaint = '';
    child.stderr?.on('data', (text: Buffer) => (complaint += text.toString()));
    child.on('error', (error) => {
      reject(new HipxError(`cannot run flock, which is part of util-linux: ${error.message}`));
    });
    child.on('close', (status) => {
      if (status === 0 || status === BUSY) resolve(status === 0);
      else reject(new HipxError(`cannot lock ${path}: ${complaint.trim()}`));
    });
  });
}

/**
 * Runs `work` while holding the lock file `path`. A child process that is given `descriptor` keeps the lock
 * held for as long as it outlives this one.
 */
export async function withLock<T>(
  path: string,
  work: (descriptor: number) => T | Promise<T>,
  onWait?: () => void,
): Promise<T> {
  mkdirSync(dirname(path), { recursive: true });
  const descriptor = openSync(path, 'a');
  try {
    if (!(await flock(path, descriptor, WITHOUT_WAITING))) {
      onWait?.();
      await flock(path, descriptor, []);
    }
    return await work(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Takes a lock whose file exists only while it is held, and gives the function that releases it. Gives nothing if
 * another process holds it and `wait` is false.
 */
export async function takeTemporaryLock(path: string, wait: boolean): Promise<(() => void) | undefined> {
  const descriptor = openSync(path, 'a', PRIVATE_FILE);
  const release = (): void => {
    rmSync(path, { force: true });
    closeSync(descriptor);
  };
  const isOurs = await flock(path, descriptor, wait ? [] : WITHOUT_WAITING).catch((error: unknown) => {
    release();
    throw error;
  });
  // The holder before may have removed the file that this process opened.
  if (isOurs && statSync(path, { throwIfNoEntry: false })?.ino === fstatSync(descriptor).ino) return release;
  closeSync(descriptor);
  return isOurs ? takeTemporaryLock(path, wait) : undefined;
}

export async function withTemporaryLock(path: string, work: () => void): Promise<void> {
  const release = await takeTemporaryLock(path, true);
  try {
    work();
  } finally {
    release?.();
  }
}

/** Whether some process holds a lock on the file. */
export async function isLocked(path: string): Promise<boolean> {
  if (!existsSync(path)) return false;
  const descriptor = openSync(path, 'r+');
  try {
    return !(await flock(path, descriptor, WITHOUT_WAITING));
  } finally {
    closeSync(descriptor);
  }
}
