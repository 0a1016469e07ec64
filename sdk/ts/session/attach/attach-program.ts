// Serves a running process and its descendants, until the user or a time limit ends that, or they all end.
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import { HipxError } from '../../base/error.js';
import { warn } from '../../base/messages.js';
import { useBlockingStreams } from '../../base/standard-streams.js';
import { host } from '../../bridge/host.js';
import { runFinishCallbacks } from '../../hooks/finish.js';
import { reportGap } from '../../hooks/gaps.js';
import { beginServing, claimOnlyProgram, hookTimeoutSeconds, stopServing } from '../serving.js';
import { loadTools } from '../tools.js';
import { inject } from './injection.js';
import { cannotAttach, checkDebuggable, checkSees, existingProcess, hasRuntime } from './obstacles.js';
import { attachedThreadOf, Family, isAttachedThread, mappingsOf, statOf } from './processes.js';

const LOOK_INTERVAL_MS = 200;
/** A process waits two seconds for its GPU, and for hooks that are running. */
const LEAST_DETACH_SECONDS = 10;
const STOPPING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export interface AttachOptions {
  readonly pid: number;
  readonly tools?: readonly string[];
  /** What a program that hipx starts would find in its environment. */
  readonly env?: NodeJS.ProcessEnv;
  /** In seconds: before attaching, and until detaching. */
  readonly delay?: number;
  readonly duration?: number;
  /** Detaches when this is aborted. */
  readonly until?: AbortSignal;
}

const usesGpu = (pid: number): boolean => hasRuntime(mappingsOf(pid));

/** Says early what is in the way, so that a mistake costs no earlier output. */
export function checkAttachable(id: number, needsRuntimeNow: boolean): void {
  const pid = existingProcess(id);
  const family = new Family(pid).look();
  const first = family.find(usesGpu);
  // The libraries of a process that hipx may not debug cannot be seen.
  checkDebuggable(first ?? pid);
  if (first !== undefined || !needsRuntimeNow) return;
  family.forEach(checkDebuggable);
  throw cannotAttach(pid, 'neither it nor any of its descendants has loaded HIP or HSA');
}

class Attachments {
  /** The thread that shows it, by process. */
  private readonly attached = new Map<number, number>();
  private readonly givenUp = new Set<number>();
  private waiting = new Set<number>();
  /** Those that were last seen with the channel, but without the thread. */
  private leaving = new Set<number>();
  private readonly said = new Set<string>();
  private readonly family: Family;

  constructor(
    private readonly root: number,
    private readonly folder: string | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.family = new Family(root);
  }

  async begin(): Promise<void> {
    const failures = [];
    for (const pid of this.family.look().filter(usesGpu)) failures.push(...(await this.attach(pid)));
    if (this.attached.size === 0 && this.signal.aborted)
      throw cannotAttach(this.root, 'hipx was interrupted');
    if (this.attached.size === 0) throw failures[0] ?? cannotAttach(this.root, 'it has ended');
    failures.forEach(noteFailure);
    this.passOnWarnings();
    const pids = [...this.attached.keys()];
    warn(`attached to ${pids.length > 1 ? 'processes' : 'process'} ${pids.join(', ')}`);
  }

  /** Reaches those that have come since. False once all have ended. */
  async follow(): Promise<boolean> {
    const members = this.family.look();
    this.passOnWarnings();
    this.noteDepartures();
    // One that has only just been forked is most likely about to exec, so it has to be seen twice.
    const before = this.waiting;
    this.waiting = new Set(
      members.filter((pid) => !this.attached.has(pid) && !this.givenUp.has(pid) && usesGpu(pid)),
    );
    for (const pid of this.waiting) if (before.has(pid)) await this.attachNewcomer(pid);
    return members.length > 0;
  }

  async end(): Promise<void> {
    const { view, layout } = host();
    view.setUint32(layout.channel.wantsDetach, 1, true);
    for (const pid of this.family.look()) {
      const thread = this.givenUp.has(pid) ? undefined : attachedThreadOf(pid);
      if (thread) this.attached.set(pid, thread);
      else if (!this.attached.has(pid) && !this.givenUp.has(pid) && !hasChannel(pid) && usesGpu(pid))
        noteLateness();
    }
    const deadline = performance.now() + 1000 * Math.max(hookTimeoutSeconds(), LEAST_DETACH_SECONDS);
    for (const [pid, thread] of this.attached) {
      while (isAttachedThread(pid, thread) && performance.now() < deadline) await sleep(5);
      if (isAttachedThread(pid, thread)) warn(`process ${pid} has not answered. It will detach by itself`);
    }
    this.passOnWarnings();
  }

  private async attach(pid: number): Promise<HipxError[]> {
    try {
      if (this.folder) checkSees(pid, this.folder);
      this.attached.set(pid, await inject(pid, this.signal));
      return [];
    } catch (error) {
      if (!(error instanceof HipxError)) throw error;
      this.givenUp.add(pid);
      return [error];
    }
  }

  private async attachNewcomer(pid: number): Promise<void> {
    const thread = attachedThreadOf(pid);
    if (thread) return void this.attached.set(pid, thread);
    // The child of a fork starts that thread with its first call.
    if (hasChannel(pid)) return;
    noteLateness();
    const [failure] = await this.attach(pid);
    if (!failure) warn(`attached to process ${pid}`);
    else if (statOf(pid).isAlive && !this.signal.aborted) noteFailure(failure);
  }

  /** After an exec, a process is a newcomer. */
  private noteDepartures(): void {
    const before = this.leaving;
    this.leaving = new Set();
    for (const [pid, thread] of this.attached) {
      if (isAttachedThread(pid, thread)) continue;
      if (!hasChannel(pid)) {
        this.attached.delete(pid);
      } else if (!before.has(pid)) {
        // An exec or an exit ends the thread a moment before it unmaps the channel, so this has to be seen twice.
        this.leaving.add(pid);
      } else {
        this.attached.delete(pid);
        this.givenUp.add(pid);
        noteFailure(new HipxError(`process ${pid} has detached by itself, as hipx did not answer`));
      }
    }
  }

  private passOnWarnings(): void {
    for (const { reason } of host().addon.readWarnings()) {
      if (!this.said.has(reason)) warn(reason);
      this.said.add(reason);
    }
  }
}

/** So has the child of an attached process's fork, with the hooks. */
function hasChannel(pid: number): boolean {
  const { ino } = statSync(host().path, { bigint: true });
  return mappingsOf(pid).some(({ path, inode }) => path === '/memfd:hipx' && inode === ino);
}

function noteFailure({ message }: HipxError): void {
  warn(message);
  reportGap('process', message);
}

function noteLateness(): void {
  reportGap(
    'calls',
    'a process loaded HIP after hipx had attached, and what it did before hipx found it is not seen',
  );
}

function publish(settings: NodeJS.ProcessEnv): void {
  const { view, layout } = host();
  const text = Buffer.from(
    Object.entries(settings)
      .map(([name, value = '']) => `${name}=${value}\0`)
      .join(''),
  );
  if (text.length >= layout.channel.settingsBytes)
    throw new HipxError('the options are too long to attach with');
  text.copy(Buffer.from(view.buffer, layout.channel.settings));
}

/** Resolves when it has detached and every `onFinish` has run. A second Ctrl-C ends hipx at once. */
export async function attachProgram({
  pid,
  tools,
  env = {},
  delay = 0,
  duration,
  until,
}: AttachOptions): Promise<void> {
  claimOnlyProgram();
  publish({ ...env, HIPX_TOOLS: await loadTools(tools) });
  beginServing();
  await sleep(1000 * delay);
  if (delay > 0) checkAttachable(pid, true);

  const stopping = new AbortController();
  const { signal } = stopping;
  const stop = (): void => stopping.abort();
  for (const name of STOPPING_SIGNALS) process.once(name, stop);
  // With nobody left to read the output, as after `| head`, the process would pay for hipx in vain.
  until?.addEventListener('abort', stop);
  useBlockingStreams((_, { code }) => code === 'EPIPE' && stop());
  const attachments = new Attachments(existingProcess(pid), env.HIPX_TRACE, signal);
  await attachments.begin();
  if (duration !== undefined) setTimeout(stop, 1000 * duration).unref();
  while (!signal.aborted && (await attachments.follow())) {
    await sleep(LOOK_INTERVAL_MS, undefined, { signal }).catch(() => undefined);
  }
  await attachments.end();
  stopServing();
  host().addon.announceDetached();
  await runFinishCallbacks({ status: null, signal: null });
}
