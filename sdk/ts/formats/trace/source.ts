// One file of a trace, with all that its records refer to.
import type { CallStack, Frame } from '../../api/call-stack.js';
import { entryOf } from '../../base/group.js';
import { DESCRIPTION_LOG, RecordKind } from '../container/layout.js';
import type { TraceFile } from '../container/reader.js';
import { FileSchema, type TracedFunction } from './file-schema.js';
import { type CallDecoder, FunctionTable } from './functions.js';
import { type DefinedKernel, readFault, readKernel, readStack } from './definitions.js';
import type { TracedFault, TracedProcess } from './types.js';

export interface Name {
  readonly name: string;
  readonly mangledName: string;
}

/** By the bytes of their schema, as all ranks of a job have the same. */
export type SharedTables = Map<string, FunctionTable>;

export class Source {
  readonly process: TracedProcess;
  readonly names = new Map<number, Name>();
  readonly kernels = new Map<number, DefinedKernel>();
  readonly stacks = new Map<number, CallStack>();
  readonly threadNames = new Map<number, string>();
  readonly faults: Omit<TracedFault, 'process'>[] = [];
  /** The program's pauses of all threads, and its resumptions of any, on its own clock. */
  readonly pauses: { readonly at: bigint; readonly isPaused: boolean }[] = [];
  private readonly frames = new Map<bigint, Frame>();
  /** That of the build. */
  table?: FunctionTable;
  /** By the numbers that records have, with those of added libraries. */
  readonly functions: (TracedFunction | undefined)[] = [];
  private readonly addedTables: { first: number; table: FunctionTable }[] = [];
  private definitionsRead = 0;
  private originHigh = 0;
  private originLow = 0;

  constructor(
    readonly file: TraceFile,
    private readonly tables: SharedTables,
  ) {
    this.readDefinitions();
    const { description, path, finished, dropped, missing } = file;
    const hipVersion = this.table?.schema.hipVersion ?? '';
    const { host, pid, rank, command, virtualGpu } = description;
    const identity = { path, host, pid, rank, command, virtualGpu };
    this.process = { ...identity, finished, dropped, missing, hipVersion, description };
  }

  /** A time that the file's description holds as decimal digits. */
  describedTime(field: 'started' | 'booted' | 'periodsStarted'): bigint {
    const digits = this.file.description[field];
    return typeof digits === 'string' && /^\d{1,19}$/.test(digits) ? BigInt(digits) : 0n;
  }

  /** Sets the moment, on this process's clock, at which the whole trace starts. */
  startAt(origin: bigint): void {
    this.originHigh = Number(origin >> 32n);
    this.originLow = Number(BigInt.asUintN(32, origin));
  }

  /** A time in a record, in nanoseconds since the trace's start. */
  timeAt(view: DataView, at: number): number {
    return (
      (view.getUint32(at + 4, true) - this.originHigh) * 2 ** 32 + (view.getUint32(at, true) - this.originLow)
    );
  }

  /** The same for a time on this process's clock. */
  timeOf(time: bigint): number {
    return Number(time - (BigInt(this.originHigh) << 32n)) - this.originLow;
  }

  /** Takes in those that it has not read yet. */
  readDefinitions(): void {
    const sealed = this.file.logs.get(DESCRIPTION_LOG)?.sealed.slice(this.definitionsRead) ?? [];
    this.definitionsRead += sealed.length;
    for (const chunk of this.file.chunksOf({ id: DESCRIPTION_LOG, sealed })) {
      for (const { kind, payload } of chunk.records()) {
        if (kind === RecordKind.Schema) this.table ??= this.defineFunctions(0, payload);
        if (kind === RecordKind.AddedSchema && payload.length >= 8) this.defineAdded(payload);
        if (kind === RecordKind.Name && payload.length >= 8) this.defineName(payload);
        if (kind >= RecordKind.Kernel && kind <= RecordKind.Pause) this.defineDetail(kind, payload);
      }
    }
  }

  /** Undefined if the function's types cannot be read. */
  decoderOf(number: number): CallDecoder | undefined {
    if (this.functions[number]?.added === undefined) return this.table?.decoderOf(number);
    const { first = 0, table = this.table } =
      this.addedTables.find(
        (each) => number >= each.first && number < each.first + each.table.functions.length,
      ) ?? {};
    return table?.decoderOf(number - first);
  }

  private defineDetail(kind: number, payload: Buffer): void {
    try {
      if (kind === RecordKind.Kernel) {
        const kernel = readKernel(payload);
        this.kernels.set(kernel.id, kernel);
      } else if (kind === RecordKind.Stack) {
        const nameOf = (id: number): string => this.names.get(id)?.name ?? '';
        this.stacks.set(payload.readUInt32LE(0), readStack(payload, nameOf, this.frames));
      } else if (kind === RecordKind.ThreadName) {
        this.threadNames.set(payload.readInt32LE(0), payload.toString('utf8', 4));
      } else if (kind === RecordKind.Pause) {
        this.pauses.push({ at: payload.readBigUInt64LE(0), isPaused: payload.readUInt32LE(8) !== 0 });
      } else {
        this.faults.push(readFault(payload));
      }
    } catch {
      this.file.report('some of its definitions are damaged');
    }
  }

  private defineAdded(payload: Buffer): void {
    const first = payload.readUInt16LE(0);
    const table = this.defineFunctions(first, payload.subarray(8));
    if (table) this.addedTables.push({ first, table });
  }

  private defineFunctions(first: number, packed: Buffer): FunctionTable | undefined {
    const table = this.tableOf(packed);
    for (const [index, each] of table?.functions.entries() ?? []) this.functions[first + index] = each;
    return table;
  }

  private defineName(payload: Buffer): void {
    const nameEnd = 8 + payload.readUInt32LE(4);
    const name = payload.toString('utf8', 8, nameEnd);
    this.names.set(payload.readUInt32LE(0), { name, mangledName: payload.toString('utf8', nameEnd) || name });
  }

  private tableOf(packed: Buffer): FunctionTable | undefined {
    const key = packed.toString('latin1');
    try {
      return entryOf(this.tables, key, () => new FunctionTable(new FileSchema(packed)));
    } catch {
      this.file.report('its schema is damaged');
      return undefined;
    }
  }
}
