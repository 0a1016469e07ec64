// Records the copies and fills of a graph's launch, each in its place among the kernels.
//
// A graph stops for none of them. So a copy's data are read once the graph has ended, from an end that no later
// node may have written.
import { type Call, deviceMemory, hip, type Launch, withoutTimeLimit } from '../../../core.js';
import type { hipStream_t } from '../../../index.js';
import { boundsOf, type Captured, type Dimensions, type Place } from '../../../formats/recording/model.js';
import { errorOf, NOT_READY, type Patience } from '../patience.js';
import type { Lane, Session } from '../session.js';
import { layoutOf, STILL_QUEUED } from '../transfers.js';
import type { End, NodeTransfer } from './parameters.js';
import { graphCapturedBy } from './queries.js';
import type { Step } from './tracker.js';

const PER_THREAD_STREAM = 2n as hipStream_t;
const RELAXED_CAPTURE = 2; // hipStreamCaptureModeRelaxed
const POLL_MILLISECONDS = 0.2;

const UNDESCRIBED = 'hipx cannot describe this node of a graph';
const OVERWRITTEN: Captured = { leftOut: 'its graph went on to write both its ends', isSeenLater: true };

type Range = readonly [start: number, end: number];

/** A step that has been recorded. */
interface Begun {
  readonly step: Step;
  readonly id?: number;
  readonly writes: readonly Range[];
}

function rangeOf(end: End, extent: Dimensions): Range {
  return boundsOf(extent, { allocation: 0, offset: Number(end.address), ...layoutOf(end, extent) });
}

/** What `hipStreamQuery` says once the stream is idle, or the time is up. Other threads' hooks run meanwhile. */
function waitFor(stream: hipStream_t, milliseconds: number): number {
  // In any other mode, asking ruins the captures of other streams.
  const mode = { value: RELAXED_CAPTURE };
  const [deadline, cell] = [performance.now() + milliseconds, new Int32Array(new SharedArrayBuffer(4))];
  hip.hipThreadExchangeStreamCaptureMode(mode);
  let result: number;
  while ((result = Number(hip.hipStreamQuery(stream))) === NOT_READY && performance.now() < deadline)
    Atomics.wait(cell, 0, 0, POLL_MILLISECONDS);
  hip.hipThreadExchangeStreamCaptureMode(mode);
  return result;
}

/** One launch of a graph. */
export class GraphTransfers {
  private readonly begun: Begun[] = [];

  private constructor(
    private readonly session: Session,
    private readonly lane: Lane,
    private readonly steps: readonly Step[],
  ) {
    this.advance();
  }

  /** Nothing if the launch makes no copy or fill. */
  static of(
    session: Session,
    call: Call,
    given: hipStream_t,
    steps: readonly Step[],
  ): GraphTransfers | undefined {
    const stream = given === 0n && call.symbol.endsWith('_spt') ? PER_THREAD_STREAM : given;
    if (!steps.some(({ kind }) => kind === 'copy' || kind === 'fill') || graphCapturedBy(stream))
      return undefined;
    const device = { value: 0 };
    hip.hipGetDevice(device);
    return new GraphTransfers(
      session,
      { pid: call.pid, thread: call.thread, stream, device: device.value },
      steps,
    );
  }

  /** Records what comes after this kernel, up to the next. */
  pass({ pointers }: Launch): void {
    const writes = pointers.flatMap(({ allocation, isConst }): Range[] =>
      allocation && !isConst
        ? [[Number(allocation.address), Number(allocation.address + allocation.size)]]
        : [],
    );
    const step = this.steps[this.begun.length];
    if (step) this.begun.push({ step, writes });
    this.advance();
  }

  /** `isBehind`: some kernel has outlasted its wait already. */
  finish(result: number, patience: Patience, isBehind: boolean): void {
    // Only if onLaunch has missed a kernel is anything left.
    for (const step of this.steps.slice(this.begun.length)) this.begun.push(this.begin(step));
    const { pid, stream } = this.lane;
    const name = `stream ${pid} ${stream}`;
    const limit = isBehind ? 0 : patience.limitFor(name, 0);
    const status = result || withoutTimeLimit(() => waitFor(stream, limit));
    if (status === NOT_READY && limit > 0) patience.noteSlow(name);

    const error = errorOf(status);
    const later = { writes: new Map<string, Range>(), hasHostNode: false };
    const isIntact = (end: End, extent: Dimensions): boolean => {
      const [start, stop] = rangeOf(end, extent);
      // Memory that the graph has freed has no allocation.
      if (end.isOnHost ? later.hasHostNode : !deviceMemory.allocationAt(end.address)) return false;
      return [...later.writes.values()].every(([from, to]) => to <= start || stop <= from);
    };
    for (const { step, id, writes } of this.begun.toReversed()) {
      const copy = step.kind === 'copy' && !error ? step.transfer : undefined;
      const data = copy && (status === NOT_READY ? STILL_QUEUED : this.dataOf(copy, isIntact));
      if (id !== undefined) this.session.end(id, { error, data });
      for (const range of writes) later.writes.set(range.join(), range);
      later.hasHostNode ||= step.kind === 'host';
    }
  }

  private advance(): void {
    for (let step; (step = this.steps[this.begun.length]) && step.kind !== 'kernel';)
      this.begun.push(this.begin(step));
  }

  private begin(step: Step): Begun {
    const { kind, transfer } = step;
    if (kind === 'kernel' || kind === 'host') return { step, writes: [] };
    const { extent = [0, 0, 0], dst, src, pattern = '' } = transfer ?? {};
    const side = ({ isOnHost }: End): string => (isOnHost ? 'host' : 'device');
    const common = {
      ...this.session.laneOf(this.lane),
      extent,
      destination: this.placeOf(dst, extent),
      inGraph: true,
      leftOut: transfer ? undefined : UNDESCRIBED,
    };
    const direction = src && dst ? `${side(src)} to ${side(dst)}` : '';
    const id = this.session.begin(
      kind === 'fill'
        ? { kind, ...common, pattern }
        : { kind, ...common, direction, source: this.placeOf(src, extent) },
    );
    return { step, id, writes: dst ? [rangeOf(dst, extent)] : [] };
  }

  private placeOf(end: End | undefined, extent: Dimensions): Place | undefined {
    const allocation = end && deviceMemory.allocationAt(end.address);
    if (!allocation) return undefined;
    const { id } = this.session.allocation(this.lane, allocation);
    return { allocation: id, offset: Number(end.address - allocation.address), ...layoutOf(end, extent) };
  }

  private dataOf(
    { extent, dst, src = dst }: NodeTransfer,
    isIntact: (end: End, extent: Dimensions) => boolean,
  ): Captured {
    // Kernels also write device memory that they are not given, so the host's end is the surer one.
    const end = (src.isOnHost ? [src, dst] : [dst, src]).find((each) => isIntact(each, extent));
    return end ? this.session.capture.live(end.address, extent, layoutOf(end, extent)) : OVERWRITTEN;
  }
}
