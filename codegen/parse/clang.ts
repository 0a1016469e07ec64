import { execFile } from 'node:child_process';

import { HipxError } from '../../sdk/ts/base/error.js';

const TIME_LIMIT_MS = 120_000;
const OUTPUT_LIMIT_BYTES = 500 * 2 ** 20;

export type Language = 'c' | 'c++';

const LANGUAGE_FLAGS = { c: ['-std=gnu17', '-D_GNU_SOURCE'], 'c++': ['-std=c++17'] };

/** Runs clang on source text, and gives what it printed. */
export class Clang {
  constructor(
    private readonly program: string,
    private readonly includeDirs: readonly string[],
    readonly language: Language = 'c++',
    /** Starts the message for an error in the source. */
    private readonly failure = "ROCm's headers do not parse",
  ) {}

  async dumpAst(source: string): Promise<string> {
    const flags = ['-fsyntax-only', '-fretain-comments-from-system-headers', '-Xclang', '-ast-dump=json'];
    const dump = await this.run(source, flags);
    if (!dump.startsWith('{')) throw new HipxError(`${this.program} printed no syntax tree, as clang would`);
    return dump;
  }

  dumpLayouts(source: string): Promise<string> {
    return this.run(source, ['-fsyntax-only', '-Xclang', '-fdump-record-layouts']);
  }

  dumpMacros(source: string): Promise<string> {
    return this.run(source, ['-E', '-dM']);
  }

  /** The preprocessed text, with its macros, and with markers that name the file of each line. */
  preprocess(source: string): Promise<string> {
    return this.run(source, ['-E', '-dD']);
  }

  run(source: string, flags: readonly string[]): Promise<string> {
    const includes = this.includeDirs.map((folder) => `-I${folder}`);
    const command = [
      '-x',
      this.language,
      ...LANGUAGE_FLAGS[this.language],
      '-w',
      '-ferror-limit=1',
      ...includes,
      ...flags,
      '-',
    ];
    const limits = { timeout: TIME_LIMIT_MS, maxBuffer: OUTPUT_LIMIT_BYTES };
    return new Promise((resolve, reject) => {
      const child = execFile(this.program, command, limits, (error, stdout, stderr) => {
        if (error) reject(this.explain(error, stderr));
        else resolve(stdout);
      });
      // A clang that could not start has closed the pipe; the callback above reports why.
      child.stdin?.on('error', () => undefined).end(source);
    });
  }

  private explain(error: Error & { code?: unknown }, stderr: string): HipxError {
    if (error.code === 'ENOENT') return new HipxError(`clang was not found at ${this.program}`);
    const diagnostic = stderr.split('\n').find((line) => line.includes('error:'));
    if (diagnostic) return new HipxError(`${this.failure}: ${diagnostic}`);
    return new HipxError(`${this.program} failed: ${error.message.split('\n')[0] ?? ''}`);
  }
}
