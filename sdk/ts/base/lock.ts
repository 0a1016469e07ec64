// A lock between processes that the kernel releases when its holder dies, so that none is ever stale.
import { spawn } from 'node:child_process';
import { closeSync, fstatSync, mkdirSync, openSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { HipxError } from './error.js';

const BUSY = 100;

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
    if (!(await flock(path, descriptor, ['--nonblock', '--conflict-exit-code', String(BUSY)]))) {
      onWait?.();
      await flock(path, descriptor, []);
    }
    return await work(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** The same, in a folder where no lock file should stay. */
export async function withPassingLock(path: string, work: () => void): Promise<void> {
  const isDone = await withLock(path, (descriptor) => {
    // The holder before has removed the file that this process waited for.
    if (statSync(path, { throwIfNoEntry: false })?.ino !== fstatSync(descriptor).ino) return false;
    try {
      work();
    } finally {
      rmSync(path);
    }
    return true;
  });
  if (!isDone) await withPassingLock(path, work);
}
