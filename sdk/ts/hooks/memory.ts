// The program's host memory, from a hook. A bad address is an exception here, not a crash there.
import { addressOf, ProgramPointer } from '../api/pointer.js';
import { arrayToFill, type TypedArrayKind } from '../api/readable.js';
import { checkedInteger, refuse } from '../api/scalars.js';
import type { Type } from '../api/schema.js';
import { bytesOf } from '../api/storage.js';
import type { Pointer } from '../api/values.js';
import { waitingThread } from '../bridge/waiting-thread.js';
import { buildCodecs } from '../api/build-schema.js';
import type { ElementType } from '../api/kernel-types.js';

export type Address = bigint | { readonly address: bigint };

const integer = (size: number, signed: boolean): Type => ({ kind: 'int', size, signed });
const SCALARS: Readonly<Record<ScalarName, Type>> = {
  bool: { kind: 'bool' },
  int8: integer(1, true),
  uint8: integer(1, false),
  int16: integer(2, true),
  uint16: integer(2, false),
  int32: integer(4, true),
  uint32: integer(4, false),
  int64: integer(8, true),
  uint64: integer(8, false),
  float16: integer(2, false),
  bfloat16: integer(2, false),
  float32: { kind: 'float', size: 4 },
  float64: { kind: 'float', size: 8 },
  pointer: { kind: 'address' },
};

export type ScalarName = ElementType | 'pointer';
/** A 16-bit float is its bits. */
export type ScalarValue<Name extends ScalarName> = Name extends 'int64' | 'uint64' | 'pointer'
  ? bigint
  : Name extends 'bool'
    ? boolean
    : number;

export function checkedBytes(data: ArrayBufferView): Uint8Array {
  return ArrayBuffer.isView(data) ? bytesOf(data) : refuse('the data', data, 'a typed array or a Buffer');
}

export function checkedAddress(address: Address): bigint {
  return checkedInteger(addressOf(address), 64, false, 'an address');
}

/** The program's host memory, from a hook that it waits for. A bad address is an exception. */
export const memory = {
  /** A copy of `length` bytes. */
  read(address: Address, length: number | bigint): Buffer {
    return Buffer.from(memory.readArray(Uint8Array, address, length).buffer);
  },

  /** A copy of `count` elements: `memory.readArray(Float32Array, args.src, 16)`. */
  readArray<T extends ArrayBufferView>(Kind: TypedArrayKind<T>, address: Address, count: number | bigint): T {
    const array = arrayToFill(Kind, count);
    waitingThread('memory.read').read(checkedAddress(address), bytesOf(array));
    return array;
  },

  /** The text up to the first zero byte. */
  readText(address: Address): string {
    return waitingThread('memory.readText').readText(checkedAddress(address));
  },

  write(address: Address, data: ArrayBufferView): void {
    waitingThread('memory.write').write(checkedAddress(address), checkedBytes(data));
  },

  /** The address of a copy of `data` that lasts until the hooked call ends: `args.src = memory.lend(data)`. */
  lend(data: ArrayBufferView): bigint {
    return waitingThread('memory.lend').lend(checkedBytes(data));
  },

  /** Gives an untyped address a type: `memory.pointer('float32', address).value *= 2`. */
  pointer<Name extends ScalarName>(type: Name, address: Address): Pointer<ScalarValue<Name>> {
    if (!Object.hasOwn(SCALARS, type))
      throw new TypeError(`the type must be one of ${Object.keys(SCALARS).join(', ')}`);
    const target = buildCodecs().of(SCALARS[type]);
    const [start, thread] = [checkedAddress(address), waitingThread('memory.pointer')];
    const pointer = new ProgramPointer(start, thread, target, false);
    return pointer as Pointer<ScalarValue<Name>>;
  },
};
