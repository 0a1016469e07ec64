// Reads and writes C's numbers. A value that does not fit is refused, never wrapped round.
import { inspect } from 'node:util';

export interface Scalar {
  readonly size: number;
  get(view: DataView, at: number): unknown;
  /** `name` is for the message if the value does not fit. */
  set(view: DataView, at: number, value: unknown, name: string): void;
}

export function refuse(name: string, value: unknown, wanted: string, Kind = TypeError): never {
  throw new Kind(`${name} must be ${wanted}, not ${inspect(value, { maxStringLength: 60 })}`);
}

export function checkedInteger(value: unknown, bits: number, signed: boolean, name: string): bigint {
  if (typeof value !== 'bigint' && !Number.isSafeInteger(value)) refuse(name, value, 'an integer');
  const integer = BigInt(value as bigint | number);
  if ((signed ? BigInt.asIntN(bits, integer) : BigInt.asUintN(bits, integer)) === integer) return integer;
  const count = 1n << BigInt(bits);
  const lowest = signed ? -count / 2n : 0n;
  return refuse(name, value, `from ${lowest} to ${lowest + count - 1n}`, RangeError);
}

type Put = (view: DataView, at: number, value: number) => void;

function narrow(size: number, signed: boolean, get: Scalar['get'], put: Put): Scalar {
  const count = 2 ** (8 * size);
  const lowest = signed ? -count / 2 : 0;
  const fits = (value: unknown): value is number =>
    Number.isInteger(value) && (value as number) >= lowest && (value as number) < lowest + count;
  return {
    size,
    get,
    set(view, at, value, name) {
      put(view, at, fits(value) ? value : Number(checkedInteger(value, 8 * size, signed, name)));
    },
  };
}

const put8: Put = (view, at, value) => view.setUint8(at, value);
const put16: Put = (view, at, value) => view.setUint16(at, value, true);
const put32: Put = (view, at, value) => view.setUint32(at, value, true);

export const uint64: Scalar = {
  size: 8,
  get: (view, at) => view.getBigUint64(at, true),
  set(view, at, value, name) {
    const fits = typeof value === 'bigint' && BigInt.asUintN(64, value) === value;
    view.setBigUint64(at, fits ? value : checkedInteger(value, 64, false, name), true);
  },
};

const int64: Scalar = {
  size: 8,
  get: (view, at) => view.getBigInt64(at, true),
  set(view, at, value, name) {
    view.setBigInt64(at, checkedInteger(value, 64, true, name), true);
  },
};

const INTEGERS = [
  narrow(1, false, (view, at) => view.getUint8(at), put8),
  narrow(2, false, (view, at) => view.getUint16(at, true), put16),
  narrow(4, false, (view, at) => view.getUint32(at, true), put32),
  uint64,
  narrow(1, true, (view, at) => view.getInt8(at), put8),
  narrow(2, true, (view, at) => view.getInt16(at, true), put16),
  narrow(4, true, (view, at) => view.getInt32(at, true), put32),
  int64,
];

export function integerScalar(size: number, signed: boolean): Scalar {
  const scalar = [1, 2, 4, 8].includes(size) && INTEGERS[Math.log2(size) + (signed ? 4 : 0)];
  if (!scalar) throw new RangeError(`there is no integer of ${size} bytes`);
  return scalar;
}

export function floatScalar(size: number): Scalar {
  return {
    size,
    get: (view, at) => (size === 4 ? view.getFloat32(at, true) : view.getFloat64(at, true)),
    set(view, at, value, name) {
      if (typeof value !== 'number') refuse(name, value, 'a number');
      const overflows = size === 4 && Number.isFinite(value) && !Number.isFinite(Math.fround(value));
      if (overflows) refuse(name, value, 'within the range of a float', RangeError);
      if (size === 4) view.setFloat32(at, value, true);
      else view.setFloat64(at, value, true);
    },
  };
}

export const boolScalar: Scalar = {
  size: 1,
  get: (view, at) => view.getUint8(at) !== 0,
  set(view, at, value, name) {
    if (typeof value !== 'boolean') refuse(name, value, 'true or false');
    view.setUint8(at, Number(value));
  },
};

/** `width` bits from bit `shift` on, read as `declared` would be. */
export function bitFieldScalar(shift: number, width: number, signed: boolean, declared: Scalar): Scalar {
  const size = Math.ceil((shift + width) / 8);
  const mask = ((1n << BigInt(width)) - 1n) << BigInt(shift);
  const load = (view: DataView, at: number): bigint => {
    let bits = 0n;
    for (let byte = size - 1; byte >= 0; byte--) bits = (bits << 8n) | BigInt(view.getUint8(at + byte));
    return bits;
  };
  return {
    size,
    get(view, at) {
      const field = (load(view, at) & mask) >> BigInt(shift);
      const value = signed ? BigInt.asIntN(width, field) : field;
      if (declared === boolScalar) return value !== 0n;
      return declared.size === 8 ? value : Number(value);
    },
    set(view, at, value, name) {
      const field = checkedInteger(typeof value === 'boolean' ? Number(value) : value, width, signed, name);
      const bits = (load(view, at) & ~mask) | ((field << BigInt(shift)) & mask);
      for (let byte = 0; byte < size; byte++)
        view.setUint8(at + byte, Number((bits >> BigInt(8 * byte)) & 0xffn));
    },
  };
}

export function halfValue(bits: number): number {
  const exponent = (bits >> 10) & 0x1f;
  const fraction = (bits & 0x3ff) / 0x400;
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === 0x1f) return fraction === 0 ? sign * Infinity : NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
}

const floatBits = new DataView(new ArrayBuffer(4));

export function bfloat16Value(bits: number): number {
  floatBits.setUint32(0, bits << 16);
  return floatBits.getFloat32(0);
}
