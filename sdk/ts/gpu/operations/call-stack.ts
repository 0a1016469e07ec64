// The program's call stack. Function names come from the program; files and lines from addr2line, if it is there.
import { spawnSync } from 'node:child_process';
import { basename } from 'node:path';

import type { hipx_frame } from '#generated/internal';

import { formatAddress, LocalStorage } from '../../api/storage.js';
import { waitingThread } from '../../bridge/waiting-thread.js';
import { buildCodecs } from '../../api/build-schema.js';
import { native } from '../../hooks/functions.js';
import { printable } from '../../base/messages.js';
import type { CallStack, StackFrame } from './types.js';

const MAX_FRAMES = 64;
const LOOKUP_LIMIT_MS = 30_000;
const LINE_FINDERS = ['llvm-addr2line', 'addr2line'];

/** The frames whose lines have not been looked up, by module. One run of the finder serves them all. */
const awaitingLines = new Map<string, Frame[]>();
const frames = new Map<string, Frame>();

class Frame implements StackFrame {
  readonly address: bigint;
  readonly module: string;
  readonly offset: bigint;
  readonly function: string | undefined;
  #source: { file: string; line: number } | undefined;

  constructor(frame: hipx_frame) {
    this.address = frame.address;
    this.module = frame.module ?? '';
    this.offset = frame.offset;
    const name = frame.function;
    this.function = name === null || name === '' ? undefined : name;
    if (!awaitingLines.get(this.module)?.push(this)) awaitingLines.set(this.module, [this]);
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
      const { status, stdout } = spawnSync(finder, ['-e', module], options);
      if (status !== 0) continue;
      for (const [index, answer] of stdout.split('\n').entries()) {
        const [, file, line] = /^([^?].*):([1-9]\d*)/.exec(answer) ?? [];
        const frame = waiting[index];
        if (frame && file) frame.#source = { file, line: Number(line) };
      }
      return;
    }
  }
}

/** That of the thread whose hook is running. */
export function callStack(): CallStack {
  const thread = waitingThread('stack');
  const codec = buildCodecs().of({ kind: 'record', name: 'hipx_frame' });
  const view = new DataView(new ArrayBuffer(MAX_FRAMES * codec.size));
  const storage = new LocalStorage(thread, view);
  const found = Array.from({ length: native.hipx_call_stack(view, MAX_FRAMES) }, (_, index) => {
    const raw = codec.read(storage, index * codec.size) as hipx_frame;
    const key = `${thread.pid} ${raw.address} ${raw.offset}`;
    const frame = frames.get(key) ?? new Frame(raw);
    frames.set(key, frame);
    return frame;
  });
  return { frames: found, toString: () => found.map((frame) => `    at ${frame.toString()}`).join('\n') };
}
