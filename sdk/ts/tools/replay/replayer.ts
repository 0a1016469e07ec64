// Drives the HIP program that runs a recording's kernels. runtime/replayer/main.cpp is the other end.
import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';

import { HipxError } from '../../base/error.js';
import { ensureBuilt } from '../../setup/build.js';
import { buildWithHsa } from '../../setup/platform.js';
import { withVirtualGpu } from '../../setup/preloading.js';
import { findRocm, PLATFORMS } from '../../setup/rocm.js';
import { readStamp } from '../../setup/stamp.js';

const REPLY_HEADER_BYTES = 16;
/** For a request that runs no kernel, however short the limit on kernels is. */
const LEAST_SECONDS_FOR_HIP = 300;
const MAX_TIMER_MILLISECONDS = 2 ** 31 - 1;

/** HIP has refused a request. */
export class Refused extends HipxError {}

/** The replayer has ended, and takes no more requests. */
export class Ended extends HipxError {
  constructor(
    message: string,
    readonly isTimeout: boolean,
  ) {
    super(message);
  }
}

type Request =
  | 'target'
  | 'allocate'
  | 'free'
  | 'write'
  | 'read'
  | 'check'
  | 'load'
  | 'replace'
  | 'function'
  | 'variable'
  | 'launch';

function commandOf(): { command: string[]; hip: string } {
  const build = buildWithHsa('replaying');
  const { root, libDir } = findRocm(readStamp(build)?.rocm?.root);
  const program = join(build.prefix, 'lib/hipx-replayer');
  if (!existsSync(program)) throw new HipxError(`${program} is missing; \`hipx build\` makes it`);
  // Packages that were unpacked with their own glibc need their own loader.
  const loader = join(libDir, 'ld-linux-x86-64.so.2');
  const hasLoader = root !== '/usr' && existsSync(loader);
  const path = [libDir, join(build.prefix, 'lib/hipx-vgpu'), process.env.LD_LIBRARY_PATH].filter(Boolean);
  return {
    command: hasLoader ? [loader, '--library-path', path.join(':'), program] : [program],
    hip: join(libDir, `${PLATFORMS.amd.soname}.so`),
  };
}

export class Replayer {
  private readonly replies: Readable;
  private readonly ending: Promise<string>;
  private received: Buffer[] = [];
  private receivedBytes = 0;
  private wake: (() => void) | undefined;
  private allowedSeconds = 0;
  private isOverdue = false;

  private constructor(
    private readonly child: ChildProcess,
    private readonly timeoutSeconds: number,
  ) {
    this.replies = child.stdio[3] as Readable;
    this.replies.on('close', () => this.wake?.());
    this.replies.on('data', (bytes: Buffer) => {
      this.received.push(bytes);
      this.receivedBytes += bytes.length;
      this.wake?.();
    });
    // A request to a replayer that has died fails with the way in which it did.
    for (const stream of [child.stdin, this.replies]) stream?.on('error', () => undefined);
    this.ending = new Promise((resolve) => {
      child.on('error', ({ message }) => resolve(`could not be started: ${message}`));
      child.on('exit', (status, signal) => resolve(`ended with ${signal ?? `status ${status}`}`));
    });
  }

  /** It inherits the environment, and with that the tools of a `hipx` that runs this one. */
  static async start(vgpu: number | undefined, timeoutSeconds: number): Promise<Replayer> {
    await ensureBuilt({ vgpu: vgpu !== undefined });
    const { command, hip } = commandOf();
    const [program, ...args] = [...command, hip];
    // What kernels print must not mix with a report.
    const child = spawn(program, args, {
      env: withVirtualGpu(process.env, vgpu),
      stdio: ['pipe', 2, 2, 'pipe'],
    });
    return new Replayer(child, timeoutSeconds);
  }

  async ask(
    request: Request,
    numbers: readonly number[] = [],
    data: Uint8Array | string = '',
  ): Promise<Buffer> {
    const timer = this.killLater(request === 'launch');
    try {
      this.child.stdin?.write(`${request} ${Buffer.byteLength(data)} ${numbers.join(' ')}\n`);
      this.child.stdin?.write(data);
      const header = await this.receive(REPLY_HEADER_BYTES);
      const reply = await this.receive(Number(header.readBigUInt64LE(8)));
      if (header[0] !== 0) throw new Refused(reply.toString());
      return reply;
    } finally {
      clearTimeout(timer);
    }
  }

  async askNumber(...args: Parameters<Replayer['ask']>): Promise<number> {
    return Number((await this.ask(...args)).toString());
  }

  async stop(): Promise<void> {
    const timer = this.killLater(false);
    this.child.stdin?.end();
    await this.ending;
    clearTimeout(timer);
    this.replies.destroy();
  }

  private killLater(isKernel: boolean): NodeJS.Timeout {
    const kill = (): boolean => (this.isOverdue = this.child.kill('SIGKILL'));
    this.allowedSeconds = Math.max(this.timeoutSeconds, isKernel ? 0 : LEAST_SECONDS_FOR_HIP);
    return setTimeout(kill, Math.min(1000 * this.allowedSeconds, MAX_TIMER_MILLISECONDS));
  }

  private async receive(size: number): Promise<Buffer> {
    while (this.receivedBytes < size && !this.replies.destroyed)
      await new Promise<void>((resolve) => (this.wake = resolve));
    if (this.receivedBytes < size) {
      const how = await this.ending;
      throw this.isOverdue
        ? new Ended(`it had not ended after ${this.allowedSeconds} s, which --timeout sets`, true)
        : new Ended(`the process that ran it ${how}`, false);
    }
    const all = Buffer.concat(this.received);
    this.received = [all.subarray(size)];
    this.receivedBytes -= size;
    return all.subarray(0, size);
  }
}
