// Element-by-element comparison of up to a chunk of memory. These loops are where a diff spends its time.
import { refuse } from '../../../api/scalars.js';
import { CHUNK_BYTES } from '../content-format.js';
import { shortFloatValues } from '../../../api/short-floats.js';
import type { ElementType } from '../element-types.js';

export interface Tolerance {
  readonly atol: number;
  readonly rtol: number;
  /** Floating-point values are equal only if their bits are. */
  readonly bitwise: boolean;
}

/** From a script's options. */
export function checkedTolerance({ atol = 0, rtol = 0, bitwise = false }: Partial<Tolerance>): Tolerance {
  for (const [name, value] of Object.entries({ atol, rtol })) {
    if (!Number.isFinite(value) || value < 0) refuse(name, value, 'a number, 0 or more', RangeError);
    if (bitwise && value > 0) refuse(name, value, '0 in a bitwise comparison', RangeError);
  }
  return { atol, rtol, bitwise };
}

/** A buffer that is used again and again, seen as each type. */
export class Piece {
  readonly bytes = new Uint8Array(CHUNK_BYTES);
  readonly shorts = new Uint16Array(this.bytes.buffer);
  readonly words = new Int32Array(this.bytes.buffer);
  readonly floats = new Float32Array(this.bytes.buffer);
  readonly doubles = new Float64Array(this.bytes.buffer);
  readonly view = new DataView(this.bytes.buffer);
}

export function sameBits(a: Piece, b: Piece, element: number, size: number): boolean {
  if (size === 4) return a.words[element] === b.words[element];
  if (size === 2) return a.shorts[element] === b.shorts[element];
  if (size === 1) return a.bytes[element] === b.bytes[element];
  return (
    a.words[2 * element] === b.words[2 * element] && a.words[2 * element + 1] === b.words[2 * element + 1]
  );
}

/** Any NaN equals any other, an infinity only itself, and 0 equals -0. The order of the two does not matter. */
export function isClose(a: number, b: number, atol: number, rtol: number): boolean {
  const distance = Math.abs(a - b);
  if (distance < Infinity)
    return distance <= atol || distance <= atol + rtol * Math.max(Math.abs(a), Math.abs(b));
  return a === b || (Number.isNaN(a) && Number.isNaN(b));
}

const INFINITY_BITS = 0x7f800000;

/** How many elements are looked at one by one before the quick test is tried again. */
const SLOW_STRETCH = 256;

/** A piece, and what its memory held when it was allocated. */
interface Pieces {
  readonly now: Piece;
  readonly initial: Piece;
}

/** `tolerance` is absent if the words are compared by their bits. */
export type PlainCounter = (count: number, tolerance: Tolerance | undefined) => number;

/**
 * The usual case, in one pass: how many 4-byte elements differ, if none of them might be unwritten, part of an
 * address, or close enough. Otherwise -1. The upper half of an address lies within `highWords`.
 *
 * These are closures because V8 then takes the arrays for constants, and checks far less at each element.
 */
export function plainCounter(a: Pieces, b: Pieces, highWords: readonly [number, number]): PlainCounter {
  const [left, right, oldLeft, oldRight] = [a.now.words, b.now.words, a.initial.words, b.initial.words];
  const [lowest, highest] = [highWords[0] | 0, highWords[1] | 0];
  const least = Math.max(highest, 0) + 1;

  /** They differ, both were written, and A's magnitude is too large for half an address and within `range`. */
  const isPlain = (index: number, range: number): boolean => {
    const x = left[index] as number;
    const y = right[index] as number;
    return (
      ((x & 0x7fffffff) - least) >>> 0 < range >>> 0 &&
      x !== y &&
      x !== oldLeft[index] &&
      y !== oldRight[index]
    );
  };

  const skipPlain = (start: number, count: number, range: number): number => {
    let index = start;
    while (
      index + 4 <= count &&
      isPlain(index, range) &&
      isPlain(index + 1, range) &&
      isPlain(index + 2, range) &&
      isPlain(index + 3, range)
    )
      index += 4;
    return index;
  };

  return (count, tolerance) => {
    const { atol = 0, rtol = 0 } = tolerance ?? {};
    // Without a tolerance, only a zero or a NaN can equal a float with other bits.
    const greatestPlain = atol + rtol > 0 ? 0 : INFINITY_BITS;
    let different = 0;
    for (let index = 0; index < count;) {
      const plainEnd = skipPlain(index, count, Math.max(0, greatestPlain + 1 - least));
      different += plainEnd - index;
      const end = Math.min(count, plainEnd + SLOW_STRETCH);
      for (index = plainEnd; index < end; index++) {
        const x = left[index] as number;
        const y = right[index] as number;
        if (x <= highest && x >= lowest) return -1;
        if (x === y) continue;
        if (x === oldLeft[index] || y === oldRight[index]) return -1;
        const magnitude = x & 0x7fffffff;
        if ((magnitude === 0 || magnitude > greatestPlain) && tolerance) {
          if (isClose(a.now.floats[index] as number, b.now.floats[index] as number, atol, rtol)) return -1;
        }
        different++;
      }
    }
    return different;
  };
}

/** The elements of two pieces that still count as different. Each method but the first narrows them down. */
export class Suspects {
  readonly elements = new Int32Array(CHUNK_BYTES);
  count = 0;

  findDifferent(a: Piece, b: Piece, length: number, size: number): void {
    const { elements } = this;
    const total = Math.floor(length / size);
    let count = 0;
    for (let element = 0; element < total; element++) {
      if (!sameBits(a, b, element, size)) elements[count++] = element;
    }
    this.count = count;
  }

  /** Gives the number dropped, as do the others. */
  drop(isExcused: (element: number) => boolean): number {
    const { elements, count } = this;
    let kept = 0;
    for (let index = 0; index < count; index++) {
      const element = elements[index] as number;
      if (!isExcused(element)) elements[kept++] = element;
    }
    return this.keep(kept);
  }

  dropClose(a: Piece, b: Piece, type: ElementType, { atol, rtol, bitwise }: Tolerance): number {
    if (!type.isFloat || bitwise) return 0;
    const { elements, count } = this;
    let kept = 0;
    if (type.size === 2) {
      const table = shortFloatValues(type.name === 'half' ? 'float16' : 'bfloat16');
      for (let index = 0; index < count; index++) {
        const element = elements[index] as number;
        const left = table[a.shorts[element] as number] as number;
        if (!isClose(left, table[b.shorts[element] as number] as number, atol, rtol))
          elements[kept++] = element;
      }
    } else {
      const [left, right] = type.size === 4 ? [a.floats, b.floats] : [a.doubles, b.doubles];
      for (let index = 0; index < count; index++) {
        const element = elements[index] as number;
        if (!isClose(left[element] as number, right[element] as number, atol, rtol))
          elements[kept++] = element;
      }
    }
    return this.keep(kept);
  }

  /** Whether any of them is the same in these two. */
  anySame(a: Piece, b: Piece, size: number): boolean {
    const { elements, count } = this;
    for (let index = 0; index < count; index++) {
      if (sameBits(a, b, elements[index] as number, size)) return true;
    }
    return false;
  }

  private keep(kept: number): number {
    const dropped = this.count - kept;
    this.count = kept;
    return dropped;
  }
}
