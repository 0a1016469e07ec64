import type { Dimensions } from '../operations/types.js';
import type { Chunk } from './container/chunk.js';
import { RecordedEvent } from './events.js';
import { ACTIVITY, ACTIVITY_FLAGS, COUNTER, DIRECTIONS } from './record-layout.js';
import type { Source } from './source.js';

const LOST_NAME = '(name lost)';

/** Whether a record's counters and annotation lie within it. */
export function isWholeActivity({ view }: Chunk, at: number, size: number): boolean {
  if (size < ACTIVITY.bytes) return false;
  const fixedSize = view.getUint32(at + ACTIVITY.fixedSize, true);
  const counterBytes = view.getUint32(at + ACTIVITY.counterCount, true) * COUNTER.bytes;
  return (
    fixedSize >= ACTIVITY.bytes &&
    fixedSize + counterBytes + view.getUint32(at + ACTIVITY.annotationSize, true) <= size
  );
}

/** A kernel, a copy or a fill, with the device's own times. */
export class TraceActivity extends RecordedEvent {
  constructor(
    source: Source,
    chunk: Chunk,
    at: number,
    readonly kind: 'kernel' | 'copy' | 'fill',
  ) {
    super(source, chunk, at);
  }

  /** A kernel's demangled name. For a copy or a fill, the function that asked for it. */
  get name(): string {
    return this.nameAt(ACTIVITY.name);
  }

  get mangledName(): string {
    return this.source.names.get(this.count(ACTIVITY.name))?.mangledName ?? LOST_NAME;
  }

  /** The submitting thread's annotations and ROCTx ranges, joined by "::". */
  get annotation(): string {
    const at = this.at + this.counterAt(this.count(ACTIVITY.counterCount));
    return this.chunk.bytes.toString('utf8', at, at + this.count(ACTIVITY.annotationSize));
  }

  get submitted(): bigint {
    return this.long(ACTIVITY.submitted);
  }

  /** The trace was meant to hold the call that made it. */
  get isCallTraced(): boolean {
    return this.hasFlag(ACTIVITY_FLAGS.callTraced);
  }

  /** The GPU's times lay before the submission or in the future, and were moved. */
  get corrected(): boolean {
    return this.hasFlag(ACTIVITY_FLAGS.corrected);
  }

  /** HIP did this copy or fill on the CPU, so its times are those of the call. */
  get onHost(): boolean {
    return this.hasFlag(ACTIVITY_FLAGS.onHost);
  }

  /** The call's hipStream_t. */
  get stream(): bigint {
    return this.long(ACTIVITY.stream);
  }

  get queueId(): bigint {
    return this.long(ACTIVITY.queueId);
  }

  /** HIP's ordinal, or -1. */
  get device(): number {
    return this.int(ACTIVITY.device);
  }

  /** The node in the driver's topology, where CPUs are numbered too, or -1. */
  get agent(): number {
    return this.int(ACTIVITY.agent);
  }

  /** Of a copy: where the memory is, whatever the call said. */
  get direction(): (typeof DIRECTIONS)[number] | undefined {
    return this.kind === 'copy' ? DIRECTIONS[this.count(ACTIVITY.direction)] : undefined;
  }

  /** Of a copy or a fill, unless a graph made it. */
  get bytes(): bigint | undefined {
    const isKnown = this.kind !== 'kernel' && !this.hasFlag(ACTIVITY_FLAGS.sizeUnknown);
    return isKnown ? this.long(ACTIVITY.byteCount) : undefined;
  }

  get sourceDevice(): number {
    return this.int(ACTIVITY.sourceDevice);
  }

  get sourceAgent(): number {
    return this.int(ACTIVITY.sourceAgent);
  }

  get destinationDevice(): number {
    return this.int(ACTIVITY.destinationDevice);
  }

  get destinationAgent(): number {
    return this.int(ACTIVITY.destinationAgent);
  }

  get dispatchId(): bigint {
    return this.long(ACTIVITY.dispatchId);
  }

  get kernelId(): number {
    return this.count(ACTIVITY.kernelId);
  }

  /** In work-items. */
  get workItems(): Dimensions {
    return this.dimensionsAt(ACTIVITY.grid);
  }

  /** In blocks, of which the last may be partial. */
  get grid(): Dimensions {
    const { workItems, block } = this;
    const blocks = (axis: keyof Dimensions): number => Math.ceil(workItems[axis] / (block[axis] || 1));
    return { x: blocks('x'), y: blocks('y'), z: blocks('z') };
  }

  get block(): Dimensions {
    return this.dimensionsAt(ACTIVITY.block);
  }

  /** Static and dynamic together, in bytes. */
  get lds(): number {
    return this.count(ACTIVITY.lds);
  }

  get staticLds(): number {
    return this.count(ACTIVITY.staticLds);
  }

  get scratch(): number {
    return this.count(ACTIVITY.scratch);
  }

  get vgprs(): number {
    return this.count(ACTIVITY.vgprs);
  }

  get agprs(): number {
    return this.count(ACTIVITY.agprs);
  }

  get sgprs(): number {
    return this.count(ACTIVITY.sgprs);
  }

  get counters(): Readonly<Record<string, number>> {
    const entries: [string, number][] = [];
    for (let index = 0; index < this.count(ACTIVITY.counterCount); index++) {
      const at = this.counterAt(index);
      entries.push([this.nameAt(at), this.chunk.view.getFloat64(this.at + at + COUNTER.value, true)]);
    }
    return Object.fromEntries(entries);
  }

  /** Another kernel may have run beside this one, and added to its counters. */
  get countersShared(): boolean {
    return this.hasFlag(ACTIVITY_FLAGS.countersShared);
  }

  private counterAt(index: number): number {
    return this.count(ACTIVITY.fixedSize) + index * COUNTER.bytes;
  }

  private nameAt(offset: number): string {
    return this.source.names.get(this.count(offset))?.name ?? LOST_NAME;
  }

  private dimensionsAt(offset: number): Dimensions {
    return { x: this.count(offset), y: this.count(offset + 4), z: this.count(offset + 8) };
  }
}
