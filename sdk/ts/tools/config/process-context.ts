// What the parts of the config tool share about one process of the program.
import { readlinkSync } from 'node:fs';
import { resolve } from 'node:path';

import { Log, STDOUT } from './log.js';
import type { Config } from './read-config.js';

function workingDirectoryOf(pid: number): string {
  try {
    return readlinkSync(`/proc/${pid}/cwd`);
  } catch {
    return process.cwd();
  }
}

export class ProcessContext {
  /** Relative paths start here. */
  readonly directory: string;
  readonly agentLog: Log;
  readonly codeLog: Log;

  constructor(
    readonly config: Config,
    readonly pid: number,
  ) {
    this.directory = workingDirectoryOf(pid);
    const logPath = (path?: string): string | undefined =>
      path && path !== STDOUT ? this.locate(path) : path;
    this.agentLog = new Log(logPath(config.agentLog), '');
    this.codeLog = new Log(logPath(config.codeLog), 'CO ');
  }

  /** A path of the config file, as messages show it. */
  expand(path: string): string {
    return path.replaceAll('%pid%', String(this.pid));
  }

  locate(path: string): string {
    return resolve(this.directory, this.expand(path));
  }
}
