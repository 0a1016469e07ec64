import type { ElementType, ElementTypeName } from '../element-types.js';

/** Of the floating-point values that differ. */
export interface Errors {
  /** The greatest difference, and the greatest magnitude, where both values are finite. */
  readonly largest: number;
  readonly scale: number;
  /** How many are a NaN or an infinity in either run. */
  readonly nonFinite: number;
}

/** How some memory differs between the runs. */
export interface Mismatch {
  readonly type: ElementTypeName;
  /** Elements that differ. */
  count: number;
  first?: { readonly index: number; readonly a: string; readonly b: string };
  /** Chunks whose hashes differ, where that is all there is. */
  chunks: number;
  /** The index at which the first of those starts. */
  firstChunkIndex?: number;
  /** The last element that differs, or that lies in such a chunk. */
  lastIndex?: number;
  errors?: Errors;
  /** Elements with other bits that count as equal. */
  tolerated: number;
  /** Elements that differ, but that nothing had written in one run or both. */
  unwritten: number;
  /** Bytes that could not be compared. */
  unknownBytes: number;
}

export function differs(mismatch: Mismatch | undefined): mismatch is Mismatch {
  return mismatch !== undefined && mismatch.count + mismatch.chunks > 0;
}

export function noMismatch(type: ElementType | undefined): Mismatch {
  return { type: type?.name ?? 'uint8', count: 0, chunks: 0, tolerated: 0, unwritten: 0, unknownBytes: 0 };
}

/** `part` starts at element `index` of `total`. */
export function addMismatch(total: Mismatch, part: Mismatch, index = 0): void {
  if (part.first) total.first ??= { ...part.first, index: index + part.first.index };
  if (part.firstChunkIndex !== undefined) total.firstChunkIndex ??= index + part.firstChunkIndex;
  if (part.lastIndex !== undefined) total.lastIndex = index + part.lastIndex;
  const { largest = 0, scale = 0, nonFinite = 0 } = total.errors ?? {};
  if (part.errors) {
    total.errors = {
      largest: Math.max(largest, part.errors.largest),
      scale: Math.max(scale, part.errors.scale),
      nonFinite: nonFinite + part.errors.nonFinite,
    };
  }
  total.count += part.count;
  total.chunks += part.chunks;
  total.tolerated += part.tolerated;
  total.unwritten += part.unwritten;
  total.unknownBytes += part.unknownBytes;
}
