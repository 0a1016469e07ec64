// Node makes a pipe non-blocking in order to write to it, and the program's writes to the same pipe then fail.
import { fstatSync, writeSync } from 'node:fs';
import { Writable } from 'node:stream';

import { sleepSync } from './sleep.js';

const STREAMS = { stdout: 1, stderr: 2 } as const;
const RETRY_MS = 2;

type ErrorListener = (stream: Writable, error: NodeJS.ErrnoException) => void;

export function isPipeOrSocket(descriptor: number): boolean {
  const status = fstatSync(descriptor);
  return status.isFIFO() || status.isSocket();
}

/** Waits for room even if someone else has made the pipe non-blocking. */
export function writeAll(descriptor: number, data: string | Uint8Array): void {
  const bytes = typeof data === 'string' ? Buffer.from(data) : data;
  for (let written = 0; written < bytes.length;) {
    try {
      written += writeSync(descriptor, bytes, written);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error;
      sleepSync(RETRY_MS);
    }
  }
}

function blockingStream(descriptor: number): Writable {
  const stream = new Writable({
    write(chunk: Buffer, _encoding, done) {
      try {
        writeAll(descriptor, chunk);
      } catch (error) {
        done(error as Error);
        return;
      }
      done();
    },
  });
  return Object.assign(stream, { fd: descriptor, _isStdio: true });
}

let listener: ErrorListener | undefined;

/** Makes process.stdout and process.stderr write synchronously, on first use. The last `onError` stands. */
export function useBlockingStreams(onError: ErrorListener): void {
  const isFirstUse = listener === undefined;
  listener = onError;
  if (!isFirstUse) return;
  for (const [name, descriptor] of Object.entries(STREAMS)) {
    const nodes = Object.getOwnPropertyDescriptor(process, name);
    let stream: Writable | undefined;
    const open = (): Writable => {
      const opened = isPipeOrSocket(descriptor)
        ? blockingStream(descriptor)
        : (nodes?.get?.call(process) as Writable);
      return opened.on('error', (error) => listener?.(opened, error));
    };
    Object.defineProperty(process, name, { ...nodes, get: () => (stream ??= open()) });
  }
}
