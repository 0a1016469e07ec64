// The program's call stack. Function names come from the program; files and lines from addr2line, if it is there.
import { spawnSync } from 'node:child_process';
import { basename, normalize } from 'node:path';

import { addTo } from '../base/group.js';
import { printable } from '../base/messages.js';
import { formatAddress } from './storage.js';

export interface StackFrame {
  readonly address: bigint;
  /** The executable or library, and the address in its own terms. */
  readonly module: string;
  readonly offset: bigint;
  /** Demangled. Absent where the module is stripped. */
  readonly function: string | undefined;
  /** Absent without debug information. */
  readonly file: string | undefined;
  readonly line: number | undefined;
  toString(): string;
}

/** Stays valid after the hook. Files and lines are looked up when they are first asked for. */
export interface CallStack {
  /** Innermost first, from the caller of HIP. */
  readonly frames: readonly StackFrame[];
  /** A line for each frame. */
  toString(): string;
}

const LOOKUP_LIMIT_MS = 30_000;
const LINE_FINDERS = ['llvm-addr2line', 'addr2line'];
/** HIP has inline functions, such as the hipMalloc for typed pointers. Users look for their own call of one. */
const HIP_HEADER = /\/include\/hip\//;

/** The frames whose lines have not been looked up, by module. One run of the finder serves them all. */
const awaitingLines = new Map<string, Frame[]>();

export class Frame implements StackFrame {
  readonly function: string | undefined;
  #source: { file: string; line: number } | undefined;

  /** `hasLines` is false if the module's file is no longer the one that ran. */
  constructor(
    readonly address: bigint,
    readonly module: string,
    readonly offset: bigint,
    name: string,
    hasLines = true,
  ) {
    this.function = name || undefined;
    if (hasLines) addTo(awaitingLines, module, this);
  }

  get file(): string | undefined {
    Frame.#findLines(this.module);
    return this.#source?.file;
  }

  get line(): number | undefined {
    Frame.#findLines(this.module);
    return this.#source?.line;
  }

  toString(): string {
    const place = this.file
      ? `${this.file}:${this.line}`
      : `${basename(this.module)}+${formatAddress(this.offset)}`;
    return printable(this.function ? `${this.function} (${place})` : place);
  }

  static #findLines(module: string): void {
    const waiting = awaitingLines.get(module);
    awaitingLines.delete(module);
    if (!waiting || !module) return;
    const input = waiting.map(({ offset }) => `${formatAddress(offset)}\n`).join('');
    for (const finder of LINE_FINDERS) {
      // With DEBUGINFOD_URLS set, these would download debug information.
      const env = { ...process.env, DEBUGINFOD_URLS: '' };
      const options = {
        input,
        env,
        encoding: 'utf8',
        timeout: LOOKUP_LIMIT_MS,
        maxBuffer: Infinity,
      } as const;
      const { status, stdout } = spawnSync(finder, ['--addresses', '--inlines', '-e', module], options);
      if (status !== 0) continue;
      // After each address comes its line, and then that of each call through which it was inlined.
      for (const [index, answer] of stdout
        .split(/^0x\w+\n/m)
        .slice(1)
        .entries()) {
        const places = answer.split('\n');
        const place = places.find((each) => each && !HIP_HEADER.test(each)) ?? places[0] ?? '';
        const [, file, line] = /^([^?].*):([1-9]\d*)/.exec(place) ?? [];
        const frame = waiting[index];
        if (frame && file) frame.#source = { file: normalize(file), line: Number(line) };
      }
      return;
    }
  }
}

export function stackOf(frames: readonly Frame[]): CallStack {
  return { frames, toString: () => frames.map((frame) => `    at ${frame.toString()}`).join('\n') };
}
