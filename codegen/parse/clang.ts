import { spawn } from 'node:child_process';

import { HipxError } from '../../sdk/ts/base/error.js';
import { AstPruner } from './ast-pruner.js';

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
    const dump = await this.run(source, flags, new AstPruner().take);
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

  /** `keep` chooses from each piece of the output, and is last given `undefined`. */
  run(
    source: string,
    flags: readonly string[],
    keep = (piece?: string): string => piece ?? '',
  ): Promise<string> {
    const language = ['-x', this.language, ...LANGUAGE_FLAGS[this.language]];
    const includes = this.includeDirs.map((folder) => `-I${folder}`);
    const command = [...language, '-w', '-ferror-limit=1', ...includes, ...flags, '-'];
    return new Promise((resolve, reject) => {
      const child = spawn(this.program, command, { timeout: TIME_LIMIT_MS });
      const pieces: Buffer[] = [];
      let [size, stderr] = [0, ''];
      child.stdout.setEncoding('utf8').on('data', (piece: string) => {
        // A copy, since a part of a string would keep all of it in memory.
        const kept = Buffer.from(keep(piece));
        if ((size += kept.length) <= OUTPUT_LIMIT_BYTES) pieces.push(kept);
        else child.kill();
      });
      child.stderr
        .setEncoding('utf8')
        .on('data', (piece: string) => (stderr = (stderr + piece).slice(0, 2 ** 16)));
      // A clang that could not start has closed the pipe, and its own error says why.
      child.stdin.on('error', () => undefined).end(source);
      child.on('error', ({ code, message }: NodeJS.ErrnoException) => {
        reject(new HipxError(code === 'ENOENT' ? `clang was not found at ${this.program}` : message));
      });
      child.on('close', (status) => {
        if (status === 0) resolve(Buffer.concat(pieces).toString() + keep());
        else reject(this.explain(stderr, child.killed));
      });
    });
  }

  private explain(stderr: string, wasStopped: boolean): HipxError {
    const diagnostic = stderr.split('\n').find((line) => line.includes('error:'));
    if (diagnostic) return new HipxError(`${this.failure}: ${diagnostic}`);
    const limits = `${TIME_LIMIT_MS / 1000} s and ${OUTPUT_LIMIT_BYTES / 2 ** 20} MiB`;
    return new HipxError(`${this.program} ${wasStopped ? `went past its limits of ${limits}` : 'failed'}`);
  }
}
