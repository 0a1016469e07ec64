// By how much the floating-point values of two pieces differ.
import { shortFloatValues } from '../../../api/short-floats.js';
import type { ElementType } from '../element-types.js';
import type { Errors } from './mismatch.js';
import type { Piece } from './piece.js';

/** Of the floats, all those whose bits differ. */
export function errorsOfFloats(a: Piece, b: Piece, count: number): Errors {
  const [left, right, leftBits, rightBits] = [a.floats, b.floats, a.words, b.words];
  let largest = 0;
  let scale = 0;
  let nonFinite = 0;
  for (let index = 0; index < count; index++) {
    const x = left[index] as number;
    const y = right[index] as number;
    const distance = Math.abs(x - y);
    if (distance > 0 && distance < Infinity) {
      // Math.max would look for NaN and -0 each time.
      if (distance > largest) largest = distance;
      if (Math.abs(x) > scale) scale = Math.abs(x);
      if (Math.abs(y) > scale) scale = Math.abs(y);
    } else if (distance !== 0 && leftBits[index] !== rightBits[index]) nonFinite++;
  }
  return { largest, scale, nonFinite };
}

export function errorsOf(a: Piece, b: Piece, type: ElementType, elements: Int32Array): Errors {
  const table = type.size === 2 ? shortFloatValues(type.name === 'half' ? 'float16' : 'bfloat16') : undefined;
  const valueIn = (piece: Piece, at: number): number =>
    (table
      ? table[piece.shorts[at] as number]
      : type.size === 4
        ? piece.floats[at]
        : piece.doubles[at]) as number;
  let largest = 0;
  let scale = 0;
  let nonFinite = 0;
  for (const element of elements) {
    const x = valueIn(a, element);
    const y = valueIn(b, element);
    if (Number.isFinite(x) && Number.isFinite(y)) {
      largest = Math.max(largest, Math.min(Math.abs(x - y), Number.MAX_VALUE));
      scale = Math.max(scale, Math.abs(x), Math.abs(y));
    } else nonFinite++;
  }
  return { largest, scale, nonFinite };
}
