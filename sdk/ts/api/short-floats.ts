// Halves and bfloat16, which JavaScript has no arrays for.
import { countLeading, entryOf } from '../base/group.js';
import { bfloat16Value, halfValue, refuse } from './scalars.js';

export type ShortFloat = 'float16' | 'bfloat16';

const SIGN = 0x8000;
const tables = new Map<ShortFloat, Float32Array>();

export function isShortFloat(type: string | undefined): type is ShortFloat {
  return type === 'float16' || type === 'bfloat16';
}

/** The value of each pattern of bits. */
export function shortFloatValues(type: ShortFloat): Float32Array {
  const decode = type === 'float16' ? halfValue : bfloat16Value;
  return entryOf(tables, type, () => new Float32Array(2 ** 16).map((_, bits) => decode(bits)));
}

/** The bits of the nearest value, or of the even one of two. `name` is for the message if it is out of range. */
export function shortFloatBits(value: number, type: ShortFloat, name: string): number {
  const values = shortFloatValues(type);
  const infinity = values.indexOf(Infinity);
  if (Number.isNaN(value)) return SIGN - 1;
  const magnitude = Math.abs(value);
  if (Number.isFinite(value) && magnitude > (values[infinity - 1] as number))
    refuse(name, value, `within the range of a ${type}`, RangeError);
  const above = countLeading(values.subarray(0, infinity), (each) => each < magnitude);
  const lead = magnitude - (values[above - 1] ?? -Infinity) - ((values[above] as number) - magnitude);
  const bits = lead < 0 || (lead === 0 && above % 2 === 1) ? above - 1 : above;
  return value < 0 || Object.is(value, -0) ? SIGN | bits : bits;
}
