// What a recording holds. docs/recording.md describes how it is stored.
import type { Gap } from '../../api/gap.js';
import type { Sparse } from './sparse.js';

/** Where a chunk is in the content store: 0 if only its hash was kept. */
export interface ChunkReference {
  readonly hash: string;
  readonly at: number;
}

/** Some bytes, named by the root of their hash tree. */
export interface Content extends ChunkReference {
  readonly size: number;
}

export interface LeftOut {
  /** Why, in words for the user. */
  readonly leftOut: string;
  /** Whatever came of it is in later records, so a comparison lacks nothing. */
  readonly isSeenLater?: boolean;
}

export type Captured = Content | LeftOut;

export const UNFINISHED: LeftOut = { leftOut: 'it had not finished when the recording ended' };

/** As a launch's `unseen`. */
export const OVERRUN = 'a kernel wrote beyond the end of an allocation';

export function isLeftOut(captured: Captured): captured is LeftOut {
  return 'leftOut' in captured;
}

/** Why these cannot be wholly compared, each reason once. */
export function gapsIn(captured: readonly Captured[]): string[] {
  return [...new Set(captured.flatMap((each) => (isLeftOut(each) && !each.isSeenLater ? each.leftOut : [])))];
}

export type Dimensions = readonly [x: number, y: number, z: number];

interface Common {
  /** Its position among all operations of the recording. */
  readonly id: number;
  /** Its position among those of its kind: the N of `Kernel #N`. */
  readonly number: number;
  /** Processes, threads and streams are numbered as they appear, and each number is unique in the recording. */
  readonly process: number;
  readonly thread: number;
  /** In a rank of a job: when it ended, or else was made, in milliseconds of Unix time. */
  readonly time?: number;
}

interface Queued extends Common {
  readonly stream: number;
  /** Earlier operations on the same memory that may still have been running. */
  readonly overlaps?: readonly number[];
  /** The hipError_t with which it failed. */
  readonly error?: number;
  readonly inGraph?: boolean;
}

export interface Allocation extends Common {
  readonly kind: 'alloc';
  /** As the SDK names it: device, pinned, managed... */
  readonly memory: string;
  readonly address: number;
  readonly size: number;
  readonly device: number;
  /** For mapped memory: where its range of `hipMemAddressReserve` starts. */
  readonly reservation?: number;
  /** What it held before anything wrote to it. Without this or `isFresh`, all of it counts as written. */
  readonly initial?: Content;
  /** It was too large to be read, and holds nothing of meaning until a recorded operation writes it. */
  readonly isFresh?: boolean;
}

export interface Free extends Common {
  readonly kind: 'free';
  readonly allocation: number;
}

export interface Place {
  readonly allocation: number;
  readonly offset: number;
  /** Bytes from one row to the next, and from one slice to the next, if there are several. */
  readonly pitch?: number;
  readonly slicePitch?: number;
}

interface Transfer extends Queued {
  /** Bytes in a row, rows, slices. */
  readonly extent: Dimensions;
  /** Absent, like a copy's source, where that is no allocation of HIP's. */
  readonly destination?: Place;
  /** Why nothing but its kind is known, if so. */
  readonly leftOut?: string;
}

export interface Copy extends Transfer {
  readonly kind: 'copy';
  readonly direction: string;
  readonly source?: Place;
  /** The rows, end to end. */
  readonly data: Captured;
}

export interface Fill extends Transfer {
  readonly kind: 'fill';
  /** The bytes that are repeated, in hexadecimal. */
  readonly pattern: string;
}

export interface Pointee extends Place {
  /** Where in the argument the pointer is: 0 unless that is a struct. */
  readonly field: number;
}

export interface Argument {
  /** If the kernel's metadata or `declareKernel` tells. */
  readonly name?: string;
  /** As C++ spells it, if the kernel's name tells. */
  readonly type?: string;
  readonly isPointer: boolean;
  /** The element type of what it points to, or of the value or its parts. */
  readonly element?: string;
  readonly isConst?: boolean;
  /** In hexadecimal. */
  readonly bytes: string;
  readonly pointees: readonly Pointee[];
}

/** Where mapped memory starts that no pointer leads into, as bytes from a pointer into the same reservation. */
export interface Reach {
  readonly argument: number;
  readonly field: number;
  readonly distance: number;
}

/** A declared buffer or a `__device__` variable, within an allocation. */
export interface NamedBuffer {
  readonly offset: number;
  readonly size: number;
  readonly name: string;
  readonly element?: string;
}

/** An allocation, just before and just after a kernel. */
export interface Effect {
  readonly allocation: number;
  readonly before: Captured;
  readonly after: Captured;
  readonly reach?: Reach;
  /** Those that the kernel was given or has touched. */
  readonly buffers?: readonly NamedBuffer[];
  /**
   * The bytes that it read before writing them, as it found them, and those that it wrote, as it left them. `before`
   * and `after` then hold no others. Without this, they are the whole allocation.
   */
  readonly touched?: { readonly read: Sparse; readonly written: Sparse };
}

/** Some runs of bytes in an allocation. */
export interface Part {
  /** From the first run's start to the last one's end. */
  readonly offset: number;
  readonly length: number;
  /** Absent if there is only one. */
  readonly runs?: Content;
  /** Their bytes, end to end. */
  readonly data: Content;
}

/** How an effect with `touched` is stored. */
export interface TouchedEffect extends Pick<Effect, 'allocation' | 'reach' | 'buffers'> {
  readonly read: readonly Part[];
  readonly written: readonly (Part & { readonly overwritten: Content })[];
}

/** One load of a kernel that was launched. */
export interface Kernel {
  readonly mangledName: string;
  /** Its code object, and where that lay on the GPU. */
  readonly code: Captured;
  readonly address: number;
  readonly size: number;
}

export interface Launch extends Queued {
  readonly kind: 'launch';
  /** Demangled, without parameters. */
  readonly name: string;
  readonly device: number;
  readonly grid: Dimensions;
  readonly block: Dimensions;
  readonly sharedBytes: number;
  readonly args: readonly Argument[];
  readonly effects: readonly Effect[];
  /** Its position among the recording's kernels. Version 1 has none. */
  readonly kernel?: number;
  /** The grid in threads, if the last block along some axis is partial. */
  readonly threads?: Dimensions;
  readonly isCooperative?: boolean;
  /** Why only the memory behind its pointers was saved, in a recording that has `touched` where it can. */
  readonly untracked?: string;
  /** Why some of what it touched is not among its effects. */
  readonly unseen?: string;
  /** Its end was not recorded. Version 1 shows that only by the lack of effects. */
  readonly isUnfinished?: boolean;
}

export type Work = Copy | Fill | Launch;
export type Operation = Allocation | Free | Work;

/** What is known only once some work has ended. */
export interface Outcome extends Partial<Pick<Launch, 'overlaps' | 'error' | 'unseen'> & Pick<Copy, 'data'>> {
  readonly effects?: readonly (Effect | TouchedEffect)[];
}

/** An operation that has not been given its place in a recording. */
export type Draft<T extends Operation = Operation> = T extends T
  ? Omit<T, 'id' | 'number' | 'data' | 'effects'>
  : never;

export interface Ending {
  readonly status: number | null;
  readonly signal: string | null;
}

export interface ContentSource {
  /** The chunk with this index. */
  chunk(content: Content, index: number): ChunkReference;
  /** Fills `into` from `offset` on. False if only hashes were kept of some of it. */
  read(content: Content, offset: number, into: Uint8Array): boolean;
  /** Closes the file, until the next read. */
  close(): void;
}

export interface Recording {
  readonly path: string;
  readonly operations: readonly Operation[];
  /** Absent in version 1 of the format. */
  readonly kernels?: readonly Kernel[];
  /** Absent if the recorder did not see the program end. */
  readonly ending?: Ending;
  /** The recorder failed or the file is damaged, so the program may have done more than is here. */
  readonly isBroken?: boolean;
  /** What is wrong with the file, each as a message. */
  readonly problems: readonly string[];
  /** What the program did, or may have done, that the recorder did not see. */
  readonly gaps: readonly Gap[];
  readonly virtualGpu?: boolean;
  readonly command?: readonly string[];
  /** The most bytes of contents that were stored, if there was a limit. */
  readonly budget?: number;
  readonly contents: ContentSource;
}

export function isWork(operation: Operation): operation is Work {
  return operation.kind !== 'alloc' && operation.kind !== 'free';
}

export function byteCount([width, rows, slices]: Dimensions): number {
  return width * rows * slices;
}

export function allocationOf({ operations }: Recording, id: number): Allocation {
  return operations[id] as Allocation;
}

export function allocationsUsedBy(work: Draft<Work> & Pick<Outcome, 'effects'>): number[] {
  const places =
    work.kind === 'launch'
      ? [...work.args.flatMap(({ pointees }) => pointees), ...(work.effects ?? [])]
      : [work.destination, work.kind === 'copy' ? work.source : undefined];
  return [...new Set(places.flatMap((place) => place?.allocation ?? []))];
}

export interface Row {
  /** From the first row's first byte. */
  readonly offset: number;
  /** The same, with the rows end to end. */
  readonly packedOffset: number;
  readonly length: number;
}

/** The runs of bytes that a copy or fill touches. Rows without gaps between them come as one. */
export function* rowsOf(extent: Dimensions, layout: Pick<Place, 'pitch' | 'slicePitch'>): Generator<Row> {
  const [width, rows, slices] = extent;
  const { pitch = width, slicePitch = pitch * rows } = layout;
  if ((rows === 1 || pitch === width) && (slices === 1 || slicePitch === width * rows)) {
    yield { offset: 0, packedOffset: 0, length: byteCount(extent) };
    return;
  }
  for (let row = 0; row < rows * slices; row++) {
    const offset = Math.floor(row / rows) * slicePitch + (row % rows) * pitch;
    yield { offset, packedOffset: row * width, length: width };
  }
}

/** From the first byte that a copy or fill touches to the one after its last. */
export function boundsOf([width, rows, slices]: Dimensions, place: Place): [start: number, end: number] {
  const { offset, pitch = width, slicePitch = pitch * rows } = place;
  return [offset, offset + (slices - 1) * slicePitch + (rows - 1) * pitch + width];
}
