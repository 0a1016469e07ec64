// Memory that is read as typed arrays: behind an operation's pointer, or in a snapshot.
import type { ElementType } from '../../api/kernel-types.js';
import { checkedInteger } from '../../api/scalars.js';
import { bytesOf, formatAddress } from '../../api/storage.js';
import { arrayToFill, type TypedArrayKind } from '../../hooks/memory.js';
import { deviceMemory, readDeviceBytes } from './device-memory.js';
import type { Allocation, DevicePointer, Readable, TypedArray } from './types.js';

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

function elementSizeOf(Kind: unknown): number {
  if (typeof Kind === 'function' && 'BYTES_PER_ELEMENT' in Kind) return Number(Kind.BYTES_PER_ELEMENT);
  throw new TypeError('memory is read as a kind of typed array, such as Float32Array');
}

export interface PointerFacts {
  readonly address: bigint;
  readonly size: bigint;
  readonly allocation: Allocation | undefined;
  readonly element?: ElementType | undefined;
  readonly isConst: boolean;
}

/** Its facts are plain data, which stay valid after the hook. */
export class OperationPointer extends ReadableBytes implements DevicePointer {
  readonly address: bigint;
  readonly allocation: Allocation | undefined;
  readonly offset: bigint;
  readonly isConst: boolean;
  readonly #checkIdle: () => void;

  constructor({ address, size, allocation, element, isConst }: PointerFacts, checkIdle: () => void) {
    super(size, element);
    this.address = address;
    this.allocation = allocation;
    this.offset = allocation && address ? address - allocation.address : 0n;
    this.isConst = isConst;
    this.#checkIdle = checkIdle;
  }

  write(data: ArrayBufferView, start: number | bigint = 0): void {
    const elementSize = elementSizeOf(data instanceof DataView ? Uint8Array : data.constructor);
    const { offset } = this.locate(elementSize, data.byteLength / elementSize, start);
    deviceMemory.write(this.address + offset, data);
  }

  override toString(): string {
    return formatAddress(this.address);
  }

  toJSON(): string {
    return this.toString();
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    const { allocation, offset } = this;
    const home = allocation ? `, ${offset} into ${allocation.size} bytes of ${allocation.kind} memory` : '';
    return `Pointer(${this.toString()}${home})`;
  }

  protected checkReachable(): void {
    this.#checkIdle();
    if (this.allocation?.kind === 'array') throw new RangeError('an array has no address to read or write');
    if (!this.allocation && !this.size) throw new RangeError(`${this.toString()} leads into no allocation`);
  }

  protected copy(offset: bigint, into: Uint8Array): void {
    readDeviceBytes(this.address + offset, into);
  }
}
