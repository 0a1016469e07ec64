// Memory that is read as typed arrays: behind an operation's pointer, in a snapshot or in a recording.
import type { ElementType } from './kernel-types.js';
import { checkedInteger } from './scalars.js';
import { isShortFloat, shortFloatValues } from './short-floats.js';
import { bytesOf } from './storage.js';

export interface TypedArrayKind<T extends ArrayBufferView> {
  new (length: number): T;
  readonly BYTES_PER_ELEMENT: number;
}

export type TypedArray =
  | Int8Array
  | Uint8Array
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | BigInt64Array
  | BigUint64Array
  | Float32Array
  | Float64Array;

/** Memory that can be read as typed arrays. `start` and `count` are in elements; by default, all that is there. */
export interface Readable {
  /** As its own element type: 16-bit floats come as their bits, and an unknown type as bytes. */
  read(): TypedArray;
  read<T extends TypedArray>(Kind: TypedArrayKind<T>, count?: number | bigint, start?: number | bigint): T;
  /** The values of its own element type, with 16-bit floats as a Float32Array. Throws if that type is not known. */
  numbers(count?: number | bigint, start?: number | bigint): TypedArray;
  /** All of it, a piece at a time: by default 16 MiB. */
  pieces<T extends TypedArray>(Kind: TypedArrayKind<T>, count?: number): Iterable<T>;
}

const MAX_READ_BYTES = 2 ** 31;
const PIECE_BYTES = 16 * 2 ** 20;

const ARRAY_KINDS: Readonly<Record<ElementType, TypedArrayKind<TypedArray>>> = {
  bool: Uint8Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** An array to read into, refused before it is made if it would be too large. */
export function arrayToFill<T extends ArrayBufferView>(Kind: TypedArrayKind<T>, count: number | bigint): T {
  const length = Number(checkedInteger(count, 64, false, 'a length'));
  if (length * Kind.BYTES_PER_ELEMENT <= MAX_READ_BYTES) return new Kind(length);
  throw new RangeError(`at most ${MAX_READ_BYTES} bytes can be read at a time`);
}

export abstract class ReadableBytes implements Readable {
  constructor(
    readonly size: bigint,
    readonly element: ElementType | undefined,
  ) {}

  /** Throws if the memory cannot be reached now. */
  protected abstract checkReachable(): void;
  protected abstract copy(offset: bigint, into: Uint8Array): void;

  read(): TypedArray;
  read<T extends TypedArray>(Kind: TypedArrayKind<T>, count?: number | bigint, start?: number | bigint): T;
  read(
    Kind = ARRAY_KINDS[this.element ?? 'uint8'],
    count?: number | bigint,
    start: number | bigint = 0,
  ): TypedArray {
    const { offset, length } = this.locate(elementSizeOf(Kind), count, start);
    const array = arrayToFill(Kind, length);
    this.copy(offset, bytesOf(array));
    return array;
  }

  numbers(count?: number | bigint, start?: number | bigint): TypedArray {
    const { element } = this;
    if (!element)
      throw new TypeError(
        'the type of this memory is not known; declareKernel and declareBuffer can state it',
      );
    if (!isShortFloat(element)) return this.read(ARRAY_KINDS[element], count, start);
    const [bits, values] = [this.read(Uint16Array, count, start), shortFloatValues(element)];
    const numbers = new Float32Array(bits.length);
    for (let index = 0; index < bits.length; index++)
      numbers[index] = values[bits[index] as number] as number;
    return numbers;
  }

  *pieces<T extends TypedArray>(
    Kind: TypedArrayKind<T>,
    count = PIECE_BYTES / elementSizeOf(Kind),
  ): Iterable<T> {
    const step = checkedInteger(count, 64, false, 'the length of a piece');
    if (step === 0n) throw new RangeError('a piece must have at least one element');
    const { length } = this.locate(elementSizeOf(Kind), undefined, 0);
    for (let start = 0n; start < length; start += step) {
      yield this.read(Kind, length - start < step ? length - start : step, start);
    }
  }

  protected locate(
    elementSize: number,
    count: number | bigint | undefined,
    start: number | bigint,
  ): { offset: bigint; length: bigint } {
    this.checkReachable();
    const available = this.size / BigInt(elementSize);
    const first = checkedInteger(start, 64, false, 'start');
    const length = count === undefined ? available - first : checkedInteger(count, 64, false, 'count');
    if (length < 0n || first + length > available) {
      throw new RangeError(
        `${count ?? 'the'} elements from ${first} on are asked for, and there are ${available}`,
      );
    }
    return { offset: first * BigInt(elementSize), length };
  }
}

export function elementSizeOf(Kind: unknown): number {
  if (typeof Kind === 'function' && 'BYTES_PER_ELEMENT' in Kind) return Number(Kind.BYTES_PER_ELEMENT);
  throw new TypeError('memory is read as a kind of typed array, such as Float32Array');
}
