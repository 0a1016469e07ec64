// Finds the waits that had nothing to wait for: nothing was submitted since an earlier wait that covered them.
import { countLeading } from '../../base/group.js';
import type { Chunk } from '../../formats/container/chunk.js';
import type { RecordedActivity } from '../../formats/trace/activity.js';
import { eventAt } from '../../formats/trace/decode.js';
import { select } from '../../formats/trace/selection.js';
import type { Source } from '../../formats/trace/source.js';

const WAIT = /^hip(Device|Stream|Event)Synchronize$/;
/** Calls that may give a later wait something new to wait for, even if they leave no record of device work. */
const RENEWS =
  /^hip.*(SetDevice|Current|Record|Wait|WriteValue|HostFunc|Callback|Async|Launch|Upload|Create|Capture)/;
/** Past this many pieces of work, a process's later waits are not judged. */
const MOST_HELD = 1_000_000;

interface Wait {
  readonly name: string;
  readonly thread: number;
  /** The stream or the event. Empty for the whole device. */
  readonly object: string;
  readonly time: number;
  readonly duration: number;
}

/** Only then can it be told that nothing happened between two waits. */
function showsAllSubmissions({ process, functions }: Source): boolean {
  const known = functions.filter((each) => each !== undefined);
  try {
    const traced = select(String(process.description.selection), known);
    return (
      process.dropped === 0 &&
      process.description.interrupted !== true &&
      [...select('@hip-runtime,@gpu', known)].every((name) => traced.has(name) || !isNeeded(name))
    );
  } catch {
    return false; // it names the group of a library that this process never called
  }
}

const isNeeded = (name: string): boolean => name.startsWith('@') || Waits.concern(name);

/** Those of one process. */
export class Waits {
  private previous?: Wait;
  private readonly repeated: (Wait & { readonly since: number })[] = [];
  private readonly submissions: number[] = [];
  /** When the first work was submitted that there was no room for. */
  private knownUntil = Infinity;

  static concern(name: string): boolean {
    return WAIT.test(name) || RENEWS.test(name);
  }

  /** For each call that concerns waits, in the order of its thread. */
  addCall(name: string, source: Source, chunk: Chunk, at: number): void {
    const { previous } = this;
    this.previous = undefined;
    const call = name.endsWith('Synchronize') ? eventAt(source, chunk, at) : undefined;
    if (call?.kind !== 'call' || call.failed) return;
    const { thread, time, duration } = call;
    const wait = { name, thread, object: call.argumentsText(), time, duration };
    const isRepeated =
      previous?.thread === thread && (previous.object === '' || previous.object === wait.object);
    this.previous = isRepeated ? previous : wait;
    if (isRepeated && this.repeated.length < MOST_HELD) this.repeated.push({ ...wait, since: previous.time });
  }

  addWork(work: RecordedActivity): void {
    if (this.submissions.length < MOST_HELD) this.submissions.push(work.submittedTime());
    else this.knownUntil = Math.min(this.knownUntil, work.submittedTime());
  }

  /** Another thread may have submitted work in between. */
  needless(source: Source): Wait[] {
    if (this.repeated.length === 0 || !showsAllSubmissions(source)) return [];
    const times = this.submissions.sort((a, b) => a - b);
    return this.repeated.filter(({ since, time }) => {
      const next = times[countLeading(times, (each) => each < since)] ?? Infinity;
      return Math.min(next, this.knownUntil) > time;
    });
  }
}
