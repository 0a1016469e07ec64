// The events of a trace. Each reads its record only as far as it is asked to.
import { snapshot } from '../api/codec.js';
import { textIn } from '../api/records.js';
import type { Meaning } from '../api/schema.js';
import type { Chunk } from './container/chunk.js';
import type { CallDecoder, Domain, TracedFunction } from './functions.js';
import { ALLOCATION, CALL_FAILED, HEAD, MEMORY_KINDS, timeBetween } from './record-layout.js';
import type { Source, TracedProcess } from './source.js';

export interface Timed {
  readonly process: TracedProcess;
  readonly pid: number;
  /** For device work, the thread that submitted it. */
  readonly thread: number;
  /** Nanoseconds on its host's CLOCK_BOOTTIME. */
  readonly start: bigint;
  readonly end: bigint;
  /** Its start, in nanoseconds since that of the trace. Hosts are aligned by their wall clocks. */
  readonly time: number;
  readonly duration: number;
}

export abstract class RecordedEvent implements Timed {
  constructor(
    protected readonly source: Source,
    protected readonly chunk: Chunk,
    protected readonly at: number,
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

  /** The id of the call, or of the one that caused it. Unique in its process; 0 if it is not known. */
  get callId(): bigint {
    return this.long(HEAD.id);
  }

  /** A plain copy of its fields. */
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

  protected hasFlag(flag: number): boolean {
    return (this.chunk.view.getUint16(this.at + HEAD.flags, true) & flag) !== 0;
  }

  protected recordEnd(): number {
    return this.at + this.chunk.sizeAt(this.at);
  }
}

export class TraceCall extends RecordedEvent {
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

  /** As in the user's source: hipMemcpy. */
  get name(): string {
    return this.traced.hookName;
  }

  /** As the program is linked: hipMemcpy_spt. */
  get symbol(): string {
    return this.traced.name;
  }

  get domain(): Domain {
    return this.traced.domain;
  }

  get meaning(): Meaning | undefined {
    return this.traced.meaning;
  }

  /** The same as `callId`, under the name that hooks know. */
  get id(): bigint {
    return this.callId;
  }

  /** 0, or for an HSA call that HIP made, how many calls it lies within. */
  get depth(): number {
    return this.chunk.view.getUint16(this.at + HEAD.depth, true);
  }

  /** It returned a HIP or HSA status other than success. */
  get failed(): boolean {
    return this.hasFlag(CALL_FAILED);
  }

  /** It was in flight when the trace ended. It has no result, and ends with its process's last event. */
  get unfinished(): boolean {
    return this.lastHeard !== undefined;
  }

  override get duration(): number {
    return this.lastHeard === undefined ? super.duration : Math.max(0, this.lastHeard - this.time);
  }

  override get end(): bigint {
    return this.unfinished ? this.start + BigInt(this.duration) : super.end;
  }

  /** As `observe` gives them: inputs from before the call, and outputs from after it. */
  get args(): Readonly<Record<string, unknown>> {
    const args = this.decoder()?.args(this.chunk.view, this.at, this.recordEnd(), !this.unfinished);
    return (args ?? {}) as Record<string, unknown>;
  }

  get result(): unknown {
    return this.unfinished ? undefined : this.decoder()?.result(this.chunk.view, this.at, this.recordEnd());
  }

  /** `ptr=[0x7f00], size=1024`: enums by name, and in brackets what a pointer leads to. */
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

  /** Empty if it has no result. */
  resultText(): string {
    return this.unfinished ? '' : (this.decoder()?.resultText(this.chunk.view, this.at) ?? '?');
  }

  /** The text that a ROCTx call was given. */
  message(): string {
    const bytes = this.decoder()?.firstCapture(this.chunk.view, this.at, this.recordEnd());
    return bytes ? textIn(bytes) : '';
  }

  private decoder(): CallDecoder | undefined {
    const decoder = this.source.table?.decoderOf(this.chunk.detailAt(this.at));
    return decoder?.fits(this.chunk.sizeAt(this.at)) ? decoder : undefined;
  }
}

/** Memory that a call allocated or freed, whichever function it was. Its times are the call's. */
export class TraceAllocation extends RecordedEvent {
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

  /** 0 for freed memory whose size is not known. */
  get bytes(): bigint {
    return this.long(ALLOCATION.byteCount);
  }

  get memory(): (typeof MEMORY_KINDS)[number] {
    return MEMORY_KINDS[this.count(ALLOCATION.memory)] ?? 'unknown';
  }

  /** HIP's ordinal, or -1. */
  get device(): number {
    return this.int(ALLOCATION.device);
  }

  get agent(): number {
    return this.int(ALLOCATION.agent);
  }
}
