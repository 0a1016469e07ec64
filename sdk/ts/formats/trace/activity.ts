import { ACTIVITY_FLAG } from '../../api/abi-enums.js';
import { directionOf, gridInBlocks } from '../../api/activity-record.js';
import type { Direction } from '../../api/enums.js';
import type { Dimensions } from '../../api/kernel-types.js';
import type { PassedArgument } from '../../api/passed-arguments.js';
import type { Chunk } from '../container/chunk.js';
import { RecordedEvent } from './events.js';
import { ACTIVITY, CALL_TRACED, COUNTER, HAS_ARGUMENTS } from './record-layout.js';
import type { Source } from './source.js';
import type { TraceActivity, TracedLibraryCall } from './types.js';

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

export class RecordedActivity extends RecordedEvent implements TraceActivity {
  constructor(
    source: Source,
    chunk: Chunk,
    at: number,
    readonly kind: 'kernel' | 'copy' | 'fill',
  ) {
    super(source, chunk, at);
  }

  get name(): string {
    return this.nameAt(ACTIVITY.name);
  }

  get mangledName(): string {
    return this.source.names.get(this.count(ACTIVITY.name))?.mangledName ?? LOST_NAME;
  }

  get annotation(): string {
    const at = this.annotationAt();
    return this.chunk.bytes.toString('utf8', at, at + this.count(ACTIVITY.annotationSize));
  }

  get libraryCall(): TracedLibraryCall | undefined {
    const id = this.hasLibraryFields() ? this.long(ACTIVITY.libraryCallId) : 0n;
    if (id === 0n) return undefined;
    const number = this.count(ACTIVITY.libraryFunction);
    const decoder = this.source.decoderOf(number);
    const at = this.annotationAt() + this.count(ACTIVITY.annotationSize);
    const isWhole = decoder && at + decoder.argumentsSize <= this.recordEnd();
    const name = this.source.functions[number]?.hookName ?? LOST_NAME;
    return { id, name, shape: isWhole ? decoder.shapeText(this.chunk.view, at) : '?' };
  }

  get args(): PassedArgument[] | undefined {
    if (!this.hasFlag(HAS_ARGUMENTS) || !this.hasLibraryFields()) return undefined;
    const before = this.count(ACTIVITY.annotationSize) + this.count(ACTIVITY.libraryArgumentsSize);
    return this.passedTo(this.kernelId, this.annotationAt() + before, this.recordEnd());
  }

  get submitted(): bigint {
    return this.long(ACTIVITY.submitted);
  }

  /** In the manner of `time`. */
  submittedTime(): number {
    return this.source.timeAt(this.chunk.view, this.at + ACTIVITY.submitted);
  }

  /** The trace was meant to hold the call that made it. */
  isCallTraced(): boolean {
    return this.hasFlag(CALL_TRACED);
  }

  get corrected(): boolean {
    return this.hasFlag(ACTIVITY_FLAG.timeCorrected);
  }

  get onHost(): boolean {
    return this.hasFlag(ACTIVITY_FLAG.onHost);
  }

  get pageable(): boolean {
    return this.hasFlag(ACTIVITY_FLAG.pageable);
  }

  get stream(): bigint {
    return this.long(ACTIVITY.stream);
  }

  /** False in a trace that tells streams apart only by their handles. */
  hasStreamId(): boolean {
    return this.count(ACTIVITY.fixedSize) >= ACTIVITY.streamId + BigUint64Array.BYTES_PER_ELEMENT;
  }

  get streamId(): bigint {
    return this.hasStreamId() ? this.long(ACTIVITY.streamId) : 0n;
  }

  get queueId(): bigint {
    return this.long(ACTIVITY.queueId);
  }

  get device(): number {
    return this.int(ACTIVITY.device);
  }

  get agentId(): number {
    return this.int(ACTIVITY.agent);
  }

  get direction(): Direction | undefined {
    return directionOf(this.kind, this.flags(), this.count(ACTIVITY.direction));
  }

  get bytes(): bigint | undefined {
    const isKnown = this.kind !== 'kernel' && !this.hasFlag(ACTIVITY_FLAG.sizeUnknown);
    return isKnown ? this.long(ACTIVITY.byteCount) : undefined;
  }

  get sourceDevice(): number {
    return this.int(ACTIVITY.sourceDevice);
  }

  get sourceAgentId(): number {
    return this.int(ACTIVITY.sourceAgent);
  }

  get destinationDevice(): number {
    return this.int(ACTIVITY.destinationDevice);
  }

  get destinationAgentId(): number {
    return this.int(ACTIVITY.destinationAgent);
  }

  get dispatchId(): bigint {
    return this.long(ACTIVITY.dispatchId);
  }

  get kernelId(): number {
    return this.count(ACTIVITY.kernelId);
  }

  get workItems(): Dimensions {
    return this.dimensionsAt(ACTIVITY.grid);
  }

  get grid(): Dimensions {
    return gridInBlocks(this.workItems, this.block);
  }

  get block(): Dimensions {
    return this.dimensionsAt(ACTIVITY.block);
  }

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

  /** VGPRs, AGPRs and SGPRs in the hardware's whole blocks. A trace that lacks them gives those that are used. */
  allocatedRegisters(): [number, number, number] {
    const at = ACTIVITY.allocatedRegisters;
    const count = (index: number): number => this.chunk.view.getUint16(this.at + at + 2 * index, true);
    const isKnown = this.count(ACTIVITY.fixedSize) >= at + 6 && count(0) > 0;
    return isKnown ? [count(0), count(1), count(2)] : [this.vgprs, this.agprs, this.sgprs];
  }

  get counters(): Readonly<Record<string, number>> {
    return Object.fromEntries(this.storedCounters());
  }

  /** Each counter summed over the parts of the GPU, even one whose value is their maximum. */
  counterSums(): [string, number][] {
    return this.storedCounters().filter(([name], index, all) => name !== all[index - 1]?.[0]);
  }

  get countersShared(): boolean {
    return this.hasFlag(ACTIVITY_FLAG.countersShared);
  }

  private storedCounters(): [string, number][] {
    const entries: [string, number][] = [];
    for (let index = 0; index < this.count(ACTIVITY.counterCount); index++) {
      const at = this.counterAt(index);
      entries.push([this.nameAt(at), this.chunk.view.getFloat64(this.at + at + COUNTER.value, true)]);
    }
    return entries;
  }

  private counterAt(index: number): number {
    return this.count(ACTIVITY.fixedSize) + index * COUNTER.bytes;
  }

  /** In the chunk. The arguments of the library's call follow the annotation, and then the kernel's. */
  private annotationAt(): number {
    return this.at + this.counterAt(this.count(ACTIVITY.counterCount));
  }

  private hasLibraryFields(): boolean {
    return this.count(ACTIVITY.fixedSize) >= ACTIVITY.libraryArgumentsSize + 4;
  }

  private nameAt(offset: number): string {
    return this.source.names.get(this.count(offset))?.name ?? LOST_NAME;
  }

  private dimensionsAt(offset: number): Dimensions {
    return { x: this.count(offset), y: this.count(offset + 4), z: this.count(offset + 8) };
  }
}
