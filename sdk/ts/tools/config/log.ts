// The agent log and the code-object log, in libplugintercept's format.
import { openSync } from 'node:fs';
import { dirname } from 'node:path';

import { printable, warn } from '../../base/messages.js';
import { writeAll } from '../../base/standard-streams.js';
import { makePrivateFolder, PRIVATE_FILE } from '../../base/files.js';

export const STDOUT = '-';

/** By path, since processes may share a log. A failed one is undefined. */
const descriptors = new Map<string, number | undefined>([[STDOUT, 1]]);

function append(path: string, text: string): void {
  try {
    if (!descriptors.has(path)) {
      makePrivateFolder(dirname(path));
      descriptors.set(path, openSync(path, 'a', PRIVATE_FILE));
    }
    const descriptor = descriptors.get(path);
    if (descriptor !== undefined) writeAll(descriptor, text);
  } catch (error) {
    descriptors.set(path, undefined);
    warn(`cannot write the log ${path}: ${(error as Error).message}`);
  }
}

export class Log {
  constructor(
    private readonly path: string | undefined,
    private readonly prefix: '' | 'CO ',
  ) {}

  info(message: string): void {
    this.write('INFO', message);
  }

  warning(message: string): void {
    this.write('WARNING', message);
  }

  /** Goes to stderr too, where it is not missed. */
  error(message: string): void {
    this.write('ERROR', message);
    warn(message);
  }

  private write(level: string, message: string): void {
    const text = message.replace(/[^\n\t]+/g, printable);
    if (this.path !== undefined) append(this.path, `[${this.prefix}${level}] ${text}\n`);
  }
}
