// A recording as users' scripts see it: with values and typed arrays in place of hexadecimal text and hashes.
import type { ElementType } from '../../api/kernel-types.js';
import { type Readable, ReadableBytes } from '../../api/readable.js';
import { HipxError } from '../../base/error.js';
import { elementTypeNamed, viewOfHex } from './element-types.js';
import * as stored from './model.js';
import { openRecordingFile, readRecording } from './recording-reader.js';
import { eachRun, shifted } from './runs.js';
import type { Sparse } from './sparse.js';

export interface Contents extends Readable {
  /** In bytes; 0 if it was left out. */
  readonly size: bigint;
  readonly element: ElementType | undefined;
  /** Why it was not recorded, if so. Reading it then throws. */
  readonly leftOut: string | undefined;
}

/** In bytes from a pointer. */
export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

/** The memory from one of a launch's pointers to the end of its allocation. */
export interface Pointee extends stored.Pointee {
  readonly before: Contents;
  readonly after: Contents;
  /**
   * What the kernel read there before writing it, and what it wrote. The other bytes of `before` and `after` are then
   * not recorded, and read as 0. Undefined if all of the memory was saved, or none.
   */
  touched(): { readonly read: ByteRange[]; readonly written: ByteRange[] } | undefined;
}

export interface Argument extends Pick<stored.Argument, 'name' | 'type' | 'isPointer' | 'isConst'> {
  /** A scalar's value or a pointer's address. Undefined for a struct, a vector and an unknown type. */
  readonly value: number | bigint | undefined;
  readonly bytes: Uint8Array;
  /** One for a pointer into an allocation, and one for each such pointer in a struct. */
  readonly pointees: readonly Pointee[];
}

export type Launch = Omit<stored.Launch, 'args' | 'effects' | 'kernel'> & {
  readonly args: readonly Argument[];
};
export type Copy = Omit<stored.Copy, 'data'> & { readonly data: Contents };
export type Allocation = Omit<stored.Allocation, 'initial' | 'isFresh'>;
export type Operation = Allocation | stored.Free | Copy | stored.Fill | Launch;

export interface Recording extends Pick<
  stored.Recording,
  'path' | 'ending' | 'problems' | 'gaps' | 'virtualGpu' | 'command'
> {
  /** In the order in which they were made. An operation's `id` is its index. */
  readonly operations: readonly Operation[];
}

class StoredContents extends ReadableBytes implements Contents {
  readonly leftOut: string | undefined;
  readonly #read: (offset: number, into: Uint8Array) => boolean;

  constructor({ contents }: stored.Recording, captured: stored.Captured, start = 0, element?: string) {
    const size = stored.isLeftOut(captured) ? 0 : captured.size - start;
    super(BigInt(size), elementTypeNamed(element) && (element as ElementType));
    this.leftOut = stored.isLeftOut(captured) ? captured.leftOut : undefined;
    this.#read = (offset, into) => {
      try {
        return contents.read(captured as stored.Content, start + offset, into);
      } finally {
        contents.close(); // a script may open any number of recordings
      }
    };
  }

  protected checkReachable(): void {
    if (this.leftOut !== undefined) throw new HipxError(`this memory was not recorded: ${this.leftOut}`);
  }

  protected copy(offset: bigint, into: Uint8Array): void {
    if (!this.#read(Number(offset), into))
      throw new HipxError('the recording has only hashes of this memory, for --hashes-only or --max-bytes');
  }
}

function argumentOf(recording: stored.Recording, launch: stored.Launch, argument: stored.Argument): Argument {
  const { bytes, element, pointees, ...facts } = argument;
  const view = viewOfHex(bytes);
  const type = elementTypeNamed(facts.isPointer ? 'uint64' : element);
  const missing = launch.error ? { leftOut: 'the launch failed' } : stored.UNFINISHED;
  return {
    ...facts,
    value: type?.size === view.byteLength ? type.read(view, 0) : undefined,
    bytes: new Uint8Array(Buffer.from(bytes, 'hex')),
    pointees: pointees.map((pointee) => {
      const effect = launch.effects.find(({ allocation }) => allocation === pointee.allocation);
      const contentsOf = (captured: stored.Captured = missing): Contents =>
        new StoredContents(recording, captured, pointee.offset, facts.isPointer ? element : undefined);
      const rangesOf = (sparse: Sparse): ByteRange[] => {
        const runs = shifted(sparse.runs(pointee.offset), -pointee.offset);
        recording.contents.close();
        return [...eachRun(runs)].map(([start, end]) => ({ start, end }));
      };
      return {
        ...pointee,
        before: contentsOf(effect?.before),
        after: contentsOf(effect?.after),
        touched: () =>
          effect?.touched && {
            read: rangesOf(effect.touched.read),
            written: rangesOf(effect.touched.written),
          },
      };
    }),
  };
}

function operationOf(recording: stored.Recording, operation: stored.Operation): Operation {
  if (operation.kind === 'copy') return { ...operation, data: new StoredContents(recording, operation.data) };
  if (operation.kind === 'alloc') {
    const { initial, isFresh, ...facts } = operation;
    return facts;
  }
  if (operation.kind !== 'launch') return operation;
  const { effects, args, kernel, ...facts } = operation;
  return { ...facts, args: args.map((argument) => argumentOf(recording, operation, argument)) };
}

const storedForms = new WeakMap<Recording, stored.Recording>();

/** Opens the folder that `hipx record` wrote, or its `.hipx` file. It needs neither ROCm nor a build of hipx. */
export function openRecording(location: string): Recording {
  const form = readRecording(openRecordingFile(location));
  const { contents, isBroken, kernels, budget, ...facts } = form;
  let operations: Operation[] | undefined;
  const recording: Recording = {
    ...facts,
    // On demand, since a comparison does without them.
    get operations() {
      return (operations ??= form.operations.map((operation) => operationOf(form, operation)));
    },
  };
  storedForms.set(recording, form);
  return recording;
}

export function storedForm(recording: Recording | string): stored.Recording {
  const form = storedForms.get(typeof recording === 'string' ? openRecording(recording) : recording);
  if (!form) throw new TypeError('a recording is given as its path, or as the result of openRecording');
  return form;
}
