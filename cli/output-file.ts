// A report's file. It is opened before the program runs, so that a wrong path costs no run, and emptied only afterwards.
import { closeSync, fstatSync, ftruncateSync, openSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

import { HipxError } from '../sdk/ts/base/error.js';
import { PRIVATE_FILE } from '../sdk/ts/base/files.js';
import { warn } from '../sdk/ts/base/messages.js';
import { TextOutput } from '../sdk/ts/base/text-output.js';
import { jobPlace, rankPrefix } from '../sdk/ts/formats/container/ranks.js';

function writing<T>(name: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw new HipxError(`cannot write ${name}: ${(error as Error).message}`);
  }
}

/** Gives what writes the lines. "-" is stdout, and no path is stderr. Each rank of a job gets a file of its own. */
export function openOutput(
  path: string | undefined,
  isChosenByUser = true,
): (lines: Iterable<string>) => void {
  const isStream = path === undefined || path === '-';
  const isOwn = !isStream && !path.startsWith('/dev/');
  const prefix = isOwn ? rankPrefix(jobPlace()) : '';
  const name = isStream ? 'the report' : join(dirname(path), prefix + basename(path));
  const descriptor = isStream ? (path ? 1 : 2) : writing(name, () => openSync(name, 'a', PRIVATE_FILE));
  const isFile = isOwn && fstatSync(descriptor).isFile();
  return (lines) => {
    const text = TextOutput.to(descriptor);
    if (isFile) writing(name, () => ftruncateSync(descriptor));
    for (const line of lines) writing(name, () => text.add(`${line}\n`));
    writing(name, () => text.flush());
    if (!isStream) closeSync(descriptor);
    if (isFile && (prefix || !isChosenByUser)) warn(`wrote ${name}`);
  };
}
