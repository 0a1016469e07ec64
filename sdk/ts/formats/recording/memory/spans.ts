// Compares a stretch of memory in one run with its counterpart in the other, a piece at a time.
import { CHUNK_BYTES } from '../content-format.js';
import { ELEMENT_TYPES, type ElementType, formatBoth } from '../element-types.js';
import type { ContentSource } from '../model.js';
import { clipped, eachRun, firstRunPast, type Runs, without } from '../runs.js';
import type { Addresses } from './addresses.js';
import { Cursor, type Side } from './cursor.js';
import { errorsOf, errorsOfFloats } from './errors.js';
import { addMismatch, type Mismatch, noMismatch } from './mismatch.js';
import { Piece, type PlainCounter, plainCounter, sameBits, Suspects, type Tolerance } from './piece.js';

const MAX_REMEMBERED_PIECES = 2 ** 15;
const WORD_BYTES = 8;

export interface Span {
  readonly a: Side;
  readonly b: Side;
  /** In bytes from the origin. It may start before it. */
  readonly start: number;
  readonly end: number;
  /** Only these bytes count, from the origin. */
  readonly runs?: Runs;
  /** The two contents were cut up in different ways, so different hashes say nothing. */
  readonly isStoredOtherwise?: boolean;
  /** Bytes, if it is not known. */
  readonly type: ElementType | undefined;
  /** Whether this is memory as a kernel has left it. */
  readonly isOutput?: boolean;
  /** Only the elements that the kernel changed in either run count. */
  readonly onlyChanged?: boolean;
  /** Ranges, from the origin, that a copy or fill may have been writing meanwhile. */
  readonly contested?: readonly (readonly [start: number, end: number])[];
}

/** Whether other work may have been writing this memory too. */
function isShared({ onlyChanged, contested, a }: Span): boolean {
  return Boolean(onlyChanged || contested || a.alternatives);
}

export class SpanComparer {
  private readonly a: Cursor;
  private readonly b: Cursor;
  private readonly countPlain: PlainCounter;
  private readonly suspects = new Suspects();
  private readonly explained = new Uint8Array(CHUNK_BYTES);
  private readonly equalized = new Piece();
  /** Results for pairs of pieces. One kernel's output is the next one's input, so the same pairs come up often. */
  private readonly remembered = new Map<string, Mismatch>();

  constructor(
    a: ContentSource,
    b: ContentSource,
    private readonly addresses: Addresses | undefined,
    private readonly tolerance: Tolerance,
  ) {
    this.a = new Cursor(a);
    this.b = new Cursor(b);
    this.countPlain = plainCounter(this.a, this.b, addresses?.highWords ?? [-1, -1]);
  }

  compare(span: Span): Mismatch {
    const { a, b, end } = span;
    const total = noMismatch(span.type);
    if (a.origin === b.origin && a.content.hash === b.content.hash) return total;

    const size = span.type?.size ?? 1;
    for (let position = span.start; position + size <= end;) {
      if (span.runs) {
        const next = Math.max(position, span.runs[firstRunPast(span.runs, position)] ?? end);
        position += next - position - ((next - position) % size);
        if (position + size > end) break;
      }
      // Pieces are A's chunks, unless that would cut elements in two.
      const skew = a.origin % size === 0 ? (a.origin + position) % CHUNK_BYTES : 0;
      const length = Math.min(CHUNK_BYTES - skew, end - position);
      this.a.moveTo(a, position, length);
      this.b.moveTo(b, position, length);
      if (this.mayDiffer(span))
        addMismatch(total, this.recall(span, position, !total.first), position / size);
      position += length;
    }
    return total;
  }

  private mayDiffer({ onlyChanged }: Span): boolean {
    const { a, b } = this;
    return a.fingerprint() !== b.fingerprint() && !(onlyChanged && a.isUntouched() && b.isUntouched());
  }

  /** The bytes of the current piece that do not count, from the origin. */
  private ignoredIn({ runs }: Span, position: number): Runs {
    const end = position + this.a.length;
    return runs ? without([position, end], clipped(runs, position, end)) : [];
  }

  private recall(span: Span, position: number, needsFirst: boolean): Mismatch {
    if (isShared(span) || this.ignoredIn(span, position).length > 0)
      return this.comparePiece(span, position, needsFirst);
    const describe = (cursor: Cursor): string => `${cursor.fingerprint()} ${cursor.initialFingerprint()}`;
    const key = `${describe(this.a)}|${describe(this.b)}|${this.a.length} ${span.type?.name}`;
    const remembered = this.remembered.get(key);
    const known = needsFirst && remembered?.count && !remembered.first ? undefined : remembered;
    // What counts as unwritten can depend on what this very kernel has changed.
    if (known && (known.unwritten === 0 || !span.isOutput || (this.a.isUntouched() && this.b.isUntouched())))
      return known;
    const mismatch = this.comparePiece(span, position, needsFirst);
    if (this.remembered.size >= MAX_REMEMBERED_PIECES) this.remembered.clear();
    this.remembered.set(key, mismatch);
    return mismatch;
  }

  private comparePiece(span: Span, position: number, needsFirst: boolean): Mismatch {
    const { a, b } = this;
    const type = span.type ?? ELEMENT_TYPES.uint8;
    const mismatch = noMismatch(type);
    if (!a.load(span.a.content, a.now) || !b.load(span.b.content, b.now))
      return span.isStoredOtherwise ? { ...mismatch, unknownBytes: a.length } : this.compareHashes(mismatch);
    for (const [start, end] of eachRun(this.ignoredIn(span, position)))
      for (const { now } of [a, b]) now.bytes.fill(0, start - position, end - position);

    mismatch.count = type.size === 4 && !isShared(span) ? this.countPlainly(type) : -1;
    let index = 0;
    if (mismatch.count < 0) {
      this.findSuspects(span, position, type, mismatch);
      mismatch.count = this.suspects.count;
      const elements = this.suspects.elements.subarray(0, mismatch.count);
      index = elements[0] as number;
      mismatch.lastIndex = elements.at(-1);
      if (type.isFloat && mismatch.count > 0) mismatch.errors = errorsOf(a.now, b.now, type, elements);
    } else if (mismatch.count > 0) {
      let last = (a.length >> 2) - 1;
      while (sameBits(a.now, b.now, index, type.size)) index++;
      while (sameBits(a.now, b.now, last, type.size)) last--;
      mismatch.lastIndex = last;
      if (type.isFloat) mismatch.errors = errorsOfFloats(a.now, b.now, last + 1);
    }
    if (mismatch.count > 0 && needsFirst) {
      const [left, right] = formatBoth(a.now.view, b.now.view, index * type.size, type);
      mismatch.first = { index, a: left, b: right };
    }
    return mismatch;
  }

  private countPlainly({ isFloat }: ElementType): number {
    const { a, b, tolerance } = this;
    // Bytes that were copied or filled keep an earlier piece's initial values. At worst that costs the quick count.
    for (const cursor of [a, b]) cursor.loadInitial();
    return this.countPlain(a.length >> 2, isFloat && !tolerance.bitwise ? tolerance : undefined);
  }

  /** Leaves the elements that differ in `suspects`, and counts the excused ones in `mismatch`. */
  private findSuspects(span: Span, position: number, type: ElementType, mismatch: Mismatch): void {
    const { a, b, suspects, equalized } = this;
    equalized.bytes.set(b.now.bytes.subarray(0, b.length));
    const phase = (WORD_BYTES - (a.offset % WORD_BYTES)) % WORD_BYTES;
    this.addresses?.equalize(a.now.view, equalized.view, phase, a.length, span.type === undefined);
    suspects.findDifferent(a.now, equalized, a.length, type.size);

    if (span.onlyChanged) this.dropUnchanged(span, type.size);
    this.dropRaced(span, position, type.size);
    mismatch.unwritten = this.dropUnwritten(span, type.size);
    mismatch.tolerated = suspects.dropClose(a.now, b.now, type, this.tolerance);
  }

  private compareHashes(mismatch: Mismatch): Mismatch {
    const { a, b } = this;
    if (a.isWhollyUnwritten() && b.isWhollyUnwritten()) return mismatch;
    const bytesAround = ({ side, offset }: Cursor): number =>
      Math.min(CHUNK_BYTES, side.content.size - offset + (offset % CHUNK_BYTES));
    const cutAlike = (a.offset - b.offset) % CHUNK_BYTES === 0 && bytesAround(a) === bytesAround(b);
    return cutAlike && !a.isWhollyUnwritten() && !b.isWhollyUnwritten()
      ? {
          ...mismatch,
          chunks: 1,
          firstChunkIndex: 0,
          lastIndex: Math.ceil(a.length / ELEMENT_TYPES[mismatch.type].size) - 1,
        }
      : { ...mismatch, unknownBytes: a.length };
  }

  private dropUnchanged({ isOutput = false }: Span, size: number): void {
    const [changedInA, changedInB] = [this.a.loadChange(isOutput, size), this.b.loadChange(isOutput, size)];
    this.suspects.drop((element) => !changedInA(element) && !changedInB(element));
  }

  /** Drops an element if each run held the other's value at some moment while work overlapped: only timing differs. */
  private dropRaced({ contested, a: { alternatives } }: Span, position: number, size: number): void {
    const { a, b, suspects, explained } = this;
    if (contested) {
      suspects.drop((element) =>
        contested.some(
          ([start, end]) => start < position + (element + 1) * size && position + element * size < end,
        ),
      );
    }
    if (!alternatives || suspects.count === 0) return;
    explained.fill(0);
    for (const [cursor, opposite, mark] of [
      [a, b, 1],
      [b, a, 2],
    ] as const) {
      for (const content of cursor.side.alternatives ?? []) {
        if (!cursor.load(content, cursor.other)) continue;
        for (const element of suspects.elements.subarray(0, suspects.count)) {
          if (sameBits(cursor.other, opposite.now, element, size))
            explained[element] = (explained[element] as number) | mark;
        }
      }
    }
    suspects.drop((element) => explained[element] === 3);
  }

  /** Unwritten memory may differ from unwritten memory, and from what only the other run has copied or filled. */
  private dropUnwritten({ isOutput }: Span, size: number): number {
    const { a, b, suspects } = this;
    if (suspects.count === 0) return 0;
    const mayBeUnwritten = (cursor: Cursor): boolean =>
      cursor.loadInitial() && suspects.anySame(cursor.now, cursor.initial, size);
    if (![a, b].map(mayBeUnwritten).includes(true)) return 0;

    const isIdle = (cursor: Cursor): ((element: number) => boolean) => {
      const changed = isOutput ? cursor.loadChange(true, size) : undefined;
      return (element) => cursor.uncovered[element * size] === 0 && !changed?.(element);
    };
    const [idleInA, idleInB] = [isIdle(a), isIdle(b)];
    return suspects.drop((element) =>
      a.isUnwritten(element, size)
        ? b.isUnwritten(element, size) || idleInB(element)
        : b.isUnwritten(element, size) && idleInA(element),
    );
  }
}
