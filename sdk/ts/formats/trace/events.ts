// The events of a trace. Each reads its record only as far as it is asked to.
import type { CallStack } from '../../api/call-stack.js';
import { type PassedArgument, passedArguments } from '../../api/passed-arguments.js';
import { snapshot } from '../../api/codec.js';
import type { Domain } from '../../api/libraries.js';
import { type MemoryKind, MEMORY_KINDS } from '../../api/enums.js';
import { textIn } from '../../api/records.js';
import type { Meaning } from '../../api/schema.js';
import type { Chunk } from '../container/chunk.js';
import type { TracedFunction } from './file-schema.js';
import type { CallDecoder } from './functions.js';
import { ALLOCATION, CALL_FAILED, CALL_HAS_DETAILS, DETAILS, HEAD, timeBetween } from './record-layout.js';
import type { Source } from './source.js';
import type { TimedEvent, TraceAllocation, TraceCall, TracedKernel, TracedProcess } from './types.js';

export abstract class RecordedEvent implements TimedEvent {
  constructor(
    readonly source: Source,
    readonly chunk: Chunk,
    readonly at: number,
  ) {}

  get process(): TracedProcess {
    return this.source.process;
  }

  get pid(): number {
    return this.source.process.pid;
  }

  get thread(): number {
    return this.int(HEAD.thread);
  }

  get threadName(): string | undefined {
    return this.source.threadNames.get(this.thread);
  }

  get start(): bigint {
    return this.long(HEAD.start);
  }

  get end(): bigint {
    return this.long(HEAD.end);
  }

  get time(): number {
    return this.source.timeAt(this.chunk.view, this.at + HEAD.start);
  }

  get duration(): number {
    return Math.max(0, timeBetween(this.chunk.view, this.at + HEAD.start, this.at + HEAD.end));
  }

  get callId(): bigint {
    return this.long(HEAD.id);
  }

  /** `callId`, without the cost of a bigint. */
  callNumber(): number {
    return this.count(HEAD.id + 4) * 2 ** 32 + this.count(HEAD.id);
  }

  toJSON(): Record<string, unknown> {
    const fields: Record<string, unknown> = { kind: Reflect.get(this, 'kind') };
    const parentOf = (object: unknown): unknown => Object.getPrototypeOf(object);
    for (let owner = parentOf(this); owner !== Object.prototype; owner = parentOf(owner)) {
      for (const [name, property] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
        if (property.get) fields[name] = snapshot(Reflect.get(this, name));
      }
    }
    return fields;
  }

  [Symbol.for('nodejs.util.inspect.custom')](): unknown {
    return { ...this.toJSON(), process: this.process.pid };
  }

  protected int(offset: number): number {
    return this.chunk.view.getInt32(this.at + offset, true);
  }

  protected count(offset: number): number {
    return this.chunk.view.getUint32(this.at + offset, true);
  }

  protected long(offset: number): bigint {
    return this.chunk.view.getBigUint64(this.at + offset, true);
  }

  protected flags(): number {
    return this.chunk.view.getUint16(this.at + HEAD.flags, true);
  }

  protected hasFlag(flag: number): boolean {
    return (this.flags() & flag) !== 0;
  }

  protected recordEnd(): number {
    return this.at + this.chunk.sizeAt(this.at);
  }

  /** The arguments of the kernel with that id, which lie in the chunk between `from` and `to`. */
  protected passedTo(kernel: number, from: number, to: number): PassedArgument[] | undefined {
    const { buffer, byteOffset } = this.chunk.view;
    const parameters =
      from >= this.at && from <= to ? this.source.kernels.get(kernel)?.parameters : undefined;
    return parameters && passedArguments(parameters, new DataView(buffer, byteOffset + from, to - from));
  }
}

export class RecordedCall extends RecordedEvent implements TraceCall {
  readonly kind = 'call';

  constructor(
    source: Source,
    chunk: Chunk,
    at: number,
    private readonly traced: TracedFunction,
    /** For a call that never returned: when its process was last heard of, in the manner of `time`. */
    private readonly lastHeard?: number,
  ) {
    super(source, chunk, at);
  }

  get name(): string {
    return this.traced.hookName;
  }

  get symbol(): string {
    return this.traced.name;
  }

  get domain(): Domain {
    return this.traced.domain;
  }

  get meaning(): Meaning | undefined {
    return this.traced.meaning;
  }

  get depth(): number {
    return this.chunk.view.getUint16(this.at + HEAD.depth, true);
  }

  get failed(): boolean {
    return this.hasFlag(CALL_FAILED);
  }

  get unfinished(): boolean {
    return this.lastHeard !== undefined;
  }

  override get duration(): number {
    return this.lastHeard === undefined ? super.duration : Math.max(0, this.lastHeard - this.time);
  }

  override get end(): bigint {
    return this.unfinished ? this.start + BigInt(this.duration) : super.end;
  }

  get args(): Readonly<Record<string, unknown>> {
    const args = this.decoder()?.args(this.chunk.view, this.at, this.recordEnd(), !this.unfinished);
    return (args ?? {}) as Record<string, unknown>;
  }

  get result(): unknown {
    return this.unfinished ? undefined : this.decoder()?.result(this.chunk.view, this.at, this.recordEnd());
  }

  get kernel(): TracedKernel | undefined {
    const [id, size] = [this.detail(DETAILS.kernel), this.detail(DETAILS.argumentsSize)];
    const name = id === 0 ? undefined : this.source.names.get(this.source.kernels.get(id)?.name ?? 0);
    const from = this.recordEnd() - DETAILS.bytes - Math.ceil(size / 4) * 4;
    return name && { ...name, args: this.passedTo(id, from, from + size) ?? [] };
  }

  get stack(): CallStack | undefined {
    return this.source.stacks.get(this.unfinished ? this.count(HEAD.end) : this.detail(DETAILS.stack));
  }

  argumentsText(): string {
    let all = '';
    this.eachArgumentText((name, text) => {
      all += `${all === '' ? '' : ', '}${name}=${text}`;
    });
    return this.decoder() ? all : '?';
  }

  eachArgumentText(visit: (name: string, text: string) => void): void {
    this.decoder()?.eachArgument(this.chunk.view, this.at, this.recordEnd(), visit);
  }

  resultText(): string {
    return this.unfinished ? '' : (this.decoder()?.resultText(this.chunk.view, this.at) ?? '?');
  }

  /** The text that a ROCTx call was given. */
  message(): string {
    const bytes = this.decoder()?.firstCapture(this.chunk.view, this.at, this.recordEnd());
    return bytes ? textIn(bytes) : '';
  }

  private detail(fromEnd: number): number {
    return this.hasFlag(CALL_HAS_DETAILS) ? this.chunk.view.getUint32(this.recordEnd() + fromEnd, true) : 0;
  }

  decoder(): CallDecoder | undefined {
    const decoder = this.source.decoderOf(this.chunk.detailAt(this.at));
    return decoder?.fits(this.chunk.sizeAt(this.at)) ? decoder : undefined;
  }
}

export class RecordedAllocation extends RecordedEvent implements TraceAllocation {
  constructor(
    source: Source,
    chunk: Chunk,
    at: number,
    readonly kind: 'alloc' | 'free',
  ) {
    super(source, chunk, at);
  }

  get name(): string {
    return this.kind;
  }

  get address(): bigint {
    return this.long(ALLOCATION.address);
  }

  get size(): bigint {
    return this.long(ALLOCATION.byteCount);
  }

  get memoryKind(): MemoryKind | 'unknown' {
    return MEMORY_KINDS[this.count(ALLOCATION.memory)] ?? 'unknown';
  }

  get device(): number {
    return this.int(ALLOCATION.device);
  }

  get agentId(): number {
    return this.int(ALLOCATION.agent);
  }
}
