// Prints a program's events while it runs.
import { rmSync } from 'node:fs';

import { warn } from '../../base/messages.js';
import type { StoredEvent } from '../../formats/trace/decode.js';
import { TraceFollower } from '../../formats/trace/follow.js';
import { onFinish, type TraceCall, type TracedProcess, type UnfinishedKernel } from '../../core.js';
import { eventText, threadText } from './lines.js';
import { troubleText } from './trouble.js';
import { TextOutput } from '../../base/text-output.js';
import { RegistrationFolder } from './folding.js';

const POLL_MS = 10;
/** A call that takes this long is shown before it returns, as it may never do so. */
const SLOW_CALL_MS = 2000;
/** A pipe keeps a write of this size whole, so the program's own output cannot split a line. */
const ATOMIC_WRITE = 4000;

export class LivePrinter {
  /** Nothing has been printed, and nothing was dropped. */
  isEmpty = true;
  private readonly follower: TraceFollower;
  private readonly output = TextOutput.to(2, ATOMIC_WRITE);
  // The timers must not keep Node running, or an onFinish hook that is stuck would never be noticed.
  private timer = setTimeout(this.poll.bind(this), POLL_MS).unref();
  private readonly slowTimer = setInterval(this.printSlowCalls.bind(this), SLOW_CALL_MS).unref();
  /** For each call that was in flight at the last look, whether it has been shown. */
  private inFlight = new Map<string, boolean>();
  /** The same for each kernel that was the first in its queue. */
  private running = new Map<string, boolean>();
  private first?: TracedProcess;
  private readonly muting = new AbortController();
  /** Aborted once nothing more can be printed, as when the reader of a pipe has left. */
  readonly muted: AbortSignal = this.muting.signal;
  private isFinished = false;

  private readonly folder?: RegistrationFolder;

  constructor(
    /** A temporary folder for the program's trace. Space that has been read is given back as it goes. */
    readonly directory: string,
    private readonly withDurations: boolean,
    foldsRegistrations: boolean,
  ) {
    this.follower = new TraceFollower(directory);
    if (foldsRegistrations) this.folder = new RegistrationFolder((line) => this.output.add(line));
    // Before the tools' hooks, one of which may never end.
    onFinish(() => this.finish());
  }

  /** Prints the rest, with the calls that never returned, and removes the folder. */
  finish(): void {
    if (this.isFinished) return;
    this.isFinished = true;
    clearTimeout(this.timer);
    clearInterval(this.slowTimer);
    this.print(() => this.follower.takeNew());
    this.print(() => this.follower.callsInFlight().filter((call) => !this.inFlight.get(keyOf(call))));
    this.say(() => troubleText(this.follower.faults(), this.follower.unfinishedKernels()));
    this.isEmpty &&= !this.follower.hasDropped;
    rmSync(this.directory, { recursive: true, force: true });
  }

  private poll(): void {
    const count = this.print(() => this.follower.takeNew({ fromIdleFiles: false }));
    this.timer = setTimeout(this.poll.bind(this), count > 1000 ? 0 : POLL_MS).unref();
  }

  private printSlowCalls(): void {
    this.print(() => {
      const [before, calls] = [this.inFlight, this.follower.callsInFlight()];
      this.inFlight = new Map(calls.map((call) => [keyOf(call), before.has(keyOf(call))]));
      return calls.filter((call) => before.get(keyOf(call)) === false);
    });
    this.say(() => {
      const [before, first] = [
        this.running,
        this.follower.unfinishedKernels().filter(({ isFirst }) => isFirst),
      ];
      const idOf = ({ kernel }: UnfinishedKernel): string => `${kernel.pid} ${kernel.dispatchId}`;
      this.running = new Map(first.map((each) => [idOf(each), before.has(idOf(each))]));
      return troubleText(
        [],
        first.filter((each) => before.get(idOf(each)) === false),
        'not ended after some seconds',
      );
    });
  }

  private say(text: () => string): void {
    this.print(() => {
      const lines = text().trimEnd();
      if (lines && !this.muted.aborted) warn(lines);
      return [];
    });
  }

  /** Goes on reading whatever fails, since the program waits for its trace to be read. */
  private print(take: () => readonly StoredEvent[]): number {
    try {
      const events = take();
      this.isEmpty &&= events.length === 0;
      if (this.muted.aborted) return events.length;
      for (const event of events) {
        const prefix = this.prefix(event);
        if (!this.folder?.folds(event, prefix))
          this.output.add(`${prefix}${eventText(event, this.withDurations)}\n`);
      }
      if (this.isFinished) this.folder?.finish();
      this.output.flush();
      return events.length;
    } catch (error) {
      if (!this.muted.aborted) warn(`no more calls are printed: ${(error as Error).message}`);
      this.muting.abort();
      return 0;
    }
  }

  /** As with strace, the first process's main thread needs none. */
  private prefix(event: StoredEvent): string {
    const { process } = event;
    const thread = event.thread === process.pid && !event.threadName ? '' : `thread ${threadText(event)}`;
    const rank = process.rank === undefined ? '' : `[rank ${process.rank}] `;
    if (process.pid === (this.first ??= process).pid) return thread ? `${rank}[${thread}] ` : rank;
    return `${rank}[pid ${process.pid}${thread && ` ${thread}`}] `;
  }
}

function keyOf({ process, callId }: TraceCall): string {
  return `${process.path} ${callId}`;
}
