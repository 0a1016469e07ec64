// Records the copies and fills of a graph's launch, each in its place among the kernels.
//
// A graph stops for none of them. So a copy's data are read once the graph has ended, from an end that no later
// node may have written.
import {
  type Call,
  type Copy,
  deviceMemory,
  type Fill,
  type Launch,
  type MemoryRange,
  type Transfer,
} from '../../core.js';
import { NOT_READY } from '../../api/enums.js';
import type { Captured } from '../../formats/recording/model.js';
import type { Session } from './session.js';
import { extentOf, layoutOf, prepareRecord, STILL_QUEUED } from './transfers.js';
import { errorOf, type WaitLimits } from './wait-limits.js';

const OVERWRITTEN: Captured = { leftOut: 'its graph went on to write both its ends', isSeenLater: true };

/** One launch of a graph. Positions are those of `graphPosition`. */
class GraphLaunch {
  private readonly unrecorded = new Map<number, () => void>();
  private nextPosition = 0;
  /** Each range that a node may write, with the position of the last such node. */
  private readonly writes = new Map<string, MemoryRange & { readonly position: number }>();

  defer(position: number, record: () => void): void {
    this.unrecorded.set(position, record);
  }

  recordBefore(end: number): void {
    for (; this.nextPosition < end && this.unrecorded.size > 0; this.nextPosition++) {
      this.unrecorded.get(this.nextPosition)?.();
      this.unrecorded.delete(this.nextPosition);
    }
  }

  noteWrite({ address, size }: MemoryRange, position: number): void {
    const key = `${address} ${size}`;
    if (position >= (this.writes.get(key)?.position ?? 0)) this.writes.set(key, { address, size, position });
  }

  isWrittenAfter(position: number, { address, size }: MemoryRange): boolean {
    return [...this.writes.values()].some(
      (write) =>
        write.position > position && write.address < address + size && address < write.address + write.size,
    );
  }
}

export class GraphTransferRecorder {
  /** By process and call, until the call is made. */
  private readonly launches = new Map<string, GraphLaunch>();

  constructor(
    private readonly session: Session,
    private readonly waitLimits: WaitLimits,
  ) {}

  /** All of a launch's copies and fills come before the first of its kernels. */
  add(transfer: Copy | Fill): void {
    const { session, waitLimits } = this;
    const key = `${transfer.pid} ${transfer.callId}`;
    const graph = this.launches.get(key) ?? new GraphLaunch();
    this.launches.set(key, graph);
    // An array has no address, and neither has a node that hipx did not see made.
    const isDescribed = transfer.dst.address !== 0n && !('src' in transfer && transfer.src.address === 0n);
    const record = isDescribed ? prepareRecord(transfer, session) : this.prepareLeftOut(transfer);
    let id: number | undefined;
    graph.defer(transfer.graphPosition, () => (id = record()));
    graph.noteWrite(transfer.dst, transfer.graphPosition);

    const name = `stream ${transfer.pid} ${transfer.stream}`;
    transfer.waitAtMost(waitLimits.limitFor(name, 0));
    (transfer as Transfer).after(
      session.guarded(() => {
        if (Number(transfer.result) === NOT_READY) waitLimits.noteSlow(name);
        const error = errorOf(transfer.result);
        const data = !error && isDescribed && 'src' in transfer ? this.dataOf(transfer, graph) : undefined;
        if (id !== undefined) session.end(id, { error, data });
      }),
    );
  }

  /** Records the copies and fills that come before this kernel. */
  recordUpTo(kernel: Launch): void {
    const graph = this.launches.get(`${kernel.pid} ${kernel.callId}`);
    if (!graph) return;
    graph.recordBefore(kernel.graphPosition);
    for (const { allocation, isConst } of kernel.pointers)
      if (allocation && !isConst) graph.noteWrite(allocation, kernel.graphPosition);
  }

  /** Records those that come after the last kernel. */
  recordRest({ pid, id }: Call): void {
    this.launches.get(`${pid} ${id}`)?.recordBefore(Infinity);
    this.launches.delete(`${pid} ${id}`);
  }

  private prepareLeftOut(transfer: Copy | Fill): () => number {
    const kind =
      'src' in transfer
        ? ({ kind: 'copy', direction: '' } as const)
        : ({ kind: 'fill', pattern: '' } as const);
    const leftOut = 'hipx cannot describe this node of a graph';
    const numbers = this.session.numbersOf(transfer);
    return () => this.session.begin({ ...kind, ...numbers, extent: [0, 0, 0], inGraph: true, leftOut });
  }

  private dataOf(copy: Copy, graph: GraphLaunch): Captured {
    if (Number(copy.result) === NOT_READY) return STILL_QUEUED;
    const { src, dst, direction } = copy;
    const ends = [
      { end: dst, isOnHost: direction.endsWith('Host') },
      { end: src, isOnHost: direction.startsWith('host') },
    ];
    // Kernels also write device memory that they are not given, so the host's end is the surer one.
    const { end } =
      (direction.startsWith('host') ? ends.reverse() : ends).find(
        ({ end, isOnHost }) =>
          // Memory that the graph has freed has no allocation.
          (isOnHost ? !copy.precedesHostFunction : deviceMemory.allocationAt(end.address)) &&
          !graph.isWrittenAfter(copy.graphPosition, end),
      ) ?? {};
    const extent = extentOf(copy);
    return end ? this.session.capture.live(end.address, extent, layoutOf(end, extent)) : OVERWRITTEN;
  }
}
