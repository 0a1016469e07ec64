// Writes a recording of work that is done on plain arrays, for tests and benchmarks of what reads recordings.
import {
  compareRuns,
  type ComparisonSettings,
  type Comparison,
} from '../../../../sdk/ts/tools/diff/compare.js';
import { reportLines } from '../../../../sdk/ts/tools/diff/report.js';
import type {
  Argument,
  Content,
  Dimensions,
  Ending,
  Recording,
} from '../../../../sdk/ts/formats/recording/model.js';
import { openRecordingFile, readRecording } from '../../../../sdk/ts/formats/recording/recording-reader.js';
import { RecordingWriter } from '../../../../sdk/ts/formats/recording/recording-writer.js';
import { scratchDir } from '../../../support/scratch.js';

export interface Memory {
  readonly id: number;
  readonly address: number;
  readonly bytes: Buffer;
  readonly floats: Float32Array;
  latest?: Content;
}

export interface Pointer {
  readonly memory: Memory;
  readonly offset?: number;
  /** By default float32; null where the kernel does not say. */
  readonly element?: string | null;
  /** It is then the second half of a struct of 16 bytes. */
  readonly isInStruct?: boolean;
}

/** A number is an int, and a Buffer a struct. */
export type Value = Memory | Pointer | number | Buffer;

export interface LaunchOptions {
  readonly stream?: number;
  readonly thread?: number;
  readonly grid?: Dimensions;
  readonly overlaps?: number[];
  readonly leftOut?: string;
}

export interface RunOptions {
  /** Where allocations start, and the byte with which they come filled. */
  readonly base?: number;
  readonly garbage?: number;
  readonly budget?: number;
}

function pointerOf(value: Value): Pointer | undefined {
  if (typeof value === 'number' || Buffer.isBuffer(value)) return undefined;
  return 'memory' in value ? value : { memory: value };
}

function argumentOf(value: Value): Argument {
  if (Buffer.isBuffer(value))
    return { type: 'Options', isPointer: false, bytes: value.toString('hex'), pointees: [] };
  const pointer = pointerOf(value);
  const hexOf = (array: ArrayBufferView): string => Buffer.from(array.buffer).toString('hex');
  if (!pointer)
    return {
      type: 'int',
      element: 'int32',
      isPointer: false,
      bytes: hexOf(Int32Array.of(value as number)),
      pointees: [],
    };
  const { memory, offset = 0, element = 'float32' } = pointer;
  const bytes = hexOf(BigUint64Array.of(BigInt(memory.address + offset)));
  if (pointer.isInStruct) {
    const pointees = [{ field: 8, allocation: memory.id, offset }];
    return { type: 'Options', isPointer: false, bytes: bytes.padStart(32, '0'), pointees };
  }
  return {
    element: element ?? undefined,
    isPointer: true,
    bytes,
    pointees: [{ field: 0, allocation: memory.id, offset }],
  };
}

export class SimulatedRun {
  readonly directory = scratchDir();
  private readonly writer: RecordingWriter;
  private nextAddress: number;

  constructor(private readonly options: RunOptions = {}) {
    this.writer = new RecordingWriter(this.directory, {
      command: ['app'],
      virtualGpu: false,
      budget: options.budget,
    });
    this.nextAddress = options.base ?? 0x7f00_0000_0000;
  }

  alloc(size: number, kind = 'device'): Memory {
    const bytes = Buffer.alloc(size, this.options.garbage ?? 0);
    const address = this.nextAddress;
    this.nextAddress += size + 4096;
    const initial = this.store(bytes);
    const id = this.writer.add({
      kind: 'alloc',
      process: 0,
      thread: 0,
      memory: kind,
      address,
      size,
      device: 0,
      initial,
    });
    return { id, address, bytes, floats: new Float32Array(bytes.buffer, 0, size >> 2), latest: initial };
  }

  free({ id }: Memory): void {
    this.writer.add({ kind: 'free', process: 0, thread: 0, allocation: id });
  }

  upload(memory: Memory, data: ArrayBufferView, offset = 0, stream = 0): void {
    const bytes = Buffer.from(data.buffer, data.byteOffset, data.byteLength);
    memory.bytes.set(bytes, offset);
    this.addCopy('host to device', bytes, stream, { destination: { allocation: memory.id, offset } });
  }

  download(memory: Memory): void {
    this.addCopy('device to host', memory.bytes, 0, { source: { allocation: memory.id, offset: 0 } });
  }

  copy(to: Memory, from: Memory, offset = 0): void {
    to.bytes.set(from.bytes, offset);
    const ends = { source: { allocation: from.id, offset: 0 }, destination: { allocation: to.id, offset } };
    this.addCopy('device to device', from.bytes, 0, ends);
  }

  fill(memory: Memory, byte: number, offset = 0, size = memory.bytes.length - offset): void {
    memory.bytes.fill(byte, offset, offset + size);
    const destination = { allocation: memory.id, offset };
    this.writer.add({
      kind: 'fill',
      process: 0,
      thread: 0,
      stream: 0,
      extent: [size, 1, 1],
      destination,
      pattern: Buffer.of(byte).toString('hex'),
    });
  }

  /** `kernel` does the work. Gives the launch's id. */
  launch(
    name: string,
    values: readonly Value[],
    kernel: () => unknown = () => undefined,
    options: LaunchOptions = {},
  ): number {
    const { stream = 0, thread = 0, grid = [1, 1, 1], overlaps, leftOut } = options;
    const geometry = { grid, block: [64, 1, 1], sharedBytes: 0 } as const;
    const args = values.map(argumentOf);
    const id = this.writer.add({
      kind: 'launch',
      process: 0,
      thread,
      stream,
      device: 0,
      name,
      ...geometry,
      args,
      overlaps,
    });
    const memories = [...new Set(values.flatMap((value) => pointerOf(value)?.memory ?? []))];
    const save = (memory: Memory): Content | { leftOut: string } =>
      leftOut ? { leftOut } : (memory.latest = this.store(memory.bytes, memory.latest));
    const before = memories.map(save);
    kernel();
    const effects = memories.map((memory, index) => ({
      allocation: memory.id,
      before: before[index] as Content,
      after: save(memory),
    }));
    this.writer.addOutcome(id, { effects });
    return id;
  }

  /** With null, as if the recorder had been killed. */
  finish(ending: Ending | null = { status: 0, signal: null }): string {
    this.writer.close(ending ?? undefined);
    return this.directory;
  }

  /** As if the disk had filled up. */
  fail(): string {
    this.writer.abandon('no space left');
    return this.finish();
  }

  private store(bytes: Buffer, earlier?: Content): Content {
    return this.writer.contents.add(
      bytes.length,
      (offset, length) => bytes.subarray(offset, offset + length),
      earlier,
    );
  }

  private addCopy(direction: string, bytes: Buffer, stream: number, ends: object): void {
    const id = this.writer.add({
      kind: 'copy',
      process: 0,
      thread: 0,
      stream,
      direction,
      extent: [bytes.length, 1, 1],
      ...ends,
    });
    this.writer.addOutcome(id, { data: this.store(bytes) });
  }
}

export function load(directory: string): Recording {
  return readRecording(openRecordingFile(directory));
}

export type Program = (run: SimulatedRun, isB: boolean) => unknown;

/** Records a program twice, with other addresses and other garbage the second time. */
export function recordBoth(program: Program, options: RunOptions = {}): [string, string] {
  const record = (isB: boolean): string => {
    const run = new SimulatedRun({ ...(isB && { base: 0x7e55_0020_0000, garbage: 0xa5 }), ...options });
    program(run, isB);
    return run.finish();
  };
  return [record(false), record(true)];
}

export function diffOf(
  [a, b]: readonly [string, string],
  options?: ComparisonSettings,
): Comparison & { lines: string[] } {
  const comparison = compareRuns(load(a), load(b), options);
  return { ...comparison, lines: [...reportLines(comparison)] };
}

export function diff(program: Program, options?: ComparisonSettings): Comparison & { lines: string[] } {
  return diffOf(recordBoth(program), options);
}
