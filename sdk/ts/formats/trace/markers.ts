// ROCTx marks and ranges, put together from the calls that make them.
import { entryOf } from '../../base/group.js';
import type { RecordedCall } from './events.js';
import type { TracedProcess, TraceMarker } from './types.js';

function begunBy(call: RecordedCall, kind: TraceMarker['kind'], nested: boolean): TraceMarker {
  const { process, pid, thread, callId, end: start } = call;
  const when = { start, end: start, time: call.time + call.duration, duration: 0, unfinished: false };
  return { kind, name: call.message(), process, pid, thread, callId, nested, ...when };
}

function endedAt(range: TraceMarker, time: number, unfinished: boolean): TraceMarker {
  const duration = Math.max(0, time - range.time);
  return { ...range, end: range.start + BigInt(duration), duration, unfinished };
}

/** The open ranges of one process. */
class OpenRanges {
  readonly pushed = new Map<number, TraceMarker[]>();
  readonly started = new Map<string, TraceMarker>();

  stackOf(thread: number): TraceMarker[] {
    return entryOf(this.pushed, thread, () => []);
  }
}

export class MarkerAssembler {
  private readonly byProcess = new Map<TracedProcess, OpenRanges>();

  /** Takes ROCTx calls in order. Gives the marker that one completes. */
  take(call: RecordedCall): TraceMarker | undefined {
    const open = entryOf(this.byProcess, call.process, () => new OpenRanges());
    let ended: TraceMarker | undefined;
    switch (call.name) {
      case 'roctxMarkA':
        return begunBy(call, 'mark', true);
      case 'roctxRangePushA':
        open.stackOf(call.thread).push(begunBy(call, 'range', true));
        break;
      case 'roctxRangePop':
        ended = open.stackOf(call.thread).pop();
        break;
      case 'roctxRangeStartA': {
        // Without a profiler of its own, ROCTx may give every range the same id.
        const id = call.resultText();
        const earlier = open.started.get(id);
        open.started.set(id, begunBy(call, 'range', false));
        return earlier && endedAt(earlier, call.time, true);
      }
      case 'roctxRangeStop':
        call.eachArgumentText((_, id) => {
          ended = open.started.get(id);
          open.started.delete(id);
        });
    }
    return ended && endedAt(ended, call.time, false);
  }

  /** Those that are still open, innermost first. */
  *unfinished(process: TracedProcess, lastHeard: number): Generator<TraceMarker> {
    const open = this.byProcess.get(process) ?? new OpenRanges();
    for (const stack of [...open.pushed.values(), [...open.started.values()]]) {
      for (const range of stack.reverse()) yield endedAt(range, lastHeard, true);
    }
  }
}
