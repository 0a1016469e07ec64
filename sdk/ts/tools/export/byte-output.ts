// Writes numbers and prepared bytes straight into a buffer. Strings would cost several times as much for each call.
// Each `put` function writes at `at`, may spoil three bytes past its end, and gives that end.

const PIECE_BYTES = 1 << 18;
/** What may be put after each call of `reserve`, besides the bytes that it is given. */
const SPARE_BYTES = 1 << 10;
/** The digits of 0 to 9999, as little-endian words. */
const FOUR_DIGITS = Int32Array.from({ length: 10_000 }, (_, n) =>
  [1, 10, 100, 1000].reduce((word, unit) => (word << 8) | (48 + (Math.floor(n / unit) % 10)), 0),
);

/** A short text, which is copied a word at a time. */
export interface Literal {
  readonly words: Int32Array;
  readonly length: number;
}

export function literal(text: string | Uint8Array): Literal {
  const bytes = Buffer.from(text);
  const words = new Int32Array(Math.ceil(bytes.length / 4));
  new Uint8Array(words.buffer).set(bytes);
  return { words, length: bytes.length };
}

export function putLiteral(view: DataView, at: number, { words, length }: Literal): number {
  for (let index = 0; index < words.length; index++)
    view.setInt32(at + 4 * index, words[index] as number, true);
  return at + length;
}

/** The last `count` of the four digits of a number below 10,000. */
export function putDigits(view: DataView, at: number, value: number, count: number): number {
  view.setInt32(at, (FOUR_DIGITS[value] as number) >> (32 - 8 * count), true);
  return at + count;
}

function putEightDigits(view: DataView, at: number, value: number): number {
  const upper = (value / 10_000) | 0;
  return putDigits(view, putDigits(view, at, upper, 4), value - upper * 10_000, 4);
}

function putSmall(view: DataView, at: number, value: number): number {
  const upper = (value / 10_000) | 0;
  const first = upper > 0 ? upper : value;
  const end = putDigits(view, at, first, first < 100 ? (first < 10 ? 1 : 2) : first < 1000 ? 3 : 4);
  return upper > 0 ? putDigits(view, end, value - upper * 10_000, 4) : end;
}

/** A whole number from 0 to 2^53. */
export function putDecimal(view: DataView, at: number, value: number): number {
  if (value < 1e8) return putSmall(view, at, value | 0);
  const upper = Math.floor(value / 1e8);
  return putEightDigits(view, putSmall(view, at, upper | 0), (value - upper * 1e8) | 0);
}

/** The 64-bit number at `from` in `source`, exactly, which a double would not be after 104 days' worth of nanoseconds. */
export function putDecimalFrom(view: DataView, at: number, source: DataView, from: number): number {
  const high = source.getUint32(from + 4, true);
  const low = source.getUint32(from, true);
  if (high < 0x100000) return putDecimal(view, at, high * 2 ** 32 + low);
  // Long division by 10^8, with 16 bits at a time so that each step is exact.
  const first = (high % 1e8) * 2 ** 16 + (low >>> 16);
  const second = (first % 1e8) * 2 ** 16 + (low & 0xffff);
  const upper =
    (Math.floor(high / 1e8) * 2 ** 16 + Math.floor(first / 1e8)) * 2 ** 16 + Math.floor(second / 1e8);
  return putEightDigits(view, putDecimal(view, at, upper), second % 1e8);
}

export function varintSize(value: number): number {
  if (value < 2 ** 28) return value < 2 ** 14 ? (value < 128 ? 1 : 2) : value < 2 ** 21 ? 3 : 4;
  return value < 2 ** 42 ? (value < 2 ** 35 ? 5 : 6) : value < 2 ** 49 ? 7 : 8;
}

/** The lowest 28 bits, seven to a byte. */
const spread = (bits: number): number =>
  (bits & 0x7f) | ((bits & 0x3f80) << 1) | ((bits & 0x1fc000) << 2) | ((bits & 0xfe00000) << 3);

/** Protobuf's, of a whole number from 0 to 2^53. */
export function putVarint(view: DataView, at: number, value: number): number {
  const size = varintSize(value);
  const goesOn = 0x808080 >> (8 * (-size & 3));
  if (size <= 4) view.setInt32(at, spread(value | 0) | goesOn, true);
  else {
    const upper = Math.floor(value / 2 ** 28);
    view.setInt32(at, spread((value - upper * 2 ** 28) | 0) | 0x80808080, true);
    view.setInt32(at + 4, spread(upper | 0) | goesOn, true);
  }
  return at + size;
}

export class ByteOutput {
  private readonly buffer = Buffer.allocUnsafeSlow(PIECE_BYTES + SPARE_BYTES);
  readonly view = new DataView(this.buffer.buffer);
  /** Whoever puts something into `view` then moves this past it. */
  end = 0;

  /** `write` must not keep the bytes that it is given. */
  constructor(private readonly write: (bytes: Uint8Array) => void) {}

  /** Makes room for a few numbers and literals, and gives their place. */
  reserve(): number {
    if (this.end > PIECE_BYTES) this.flush();
    return this.end;
  }

  /** Adds the bytes, and then does as `reserve`. */
  bytes(bytes: Uint8Array): number {
    if (this.end + bytes.length > PIECE_BYTES) this.flush();
    if (bytes.length > PIECE_BYTES) this.write(bytes);
    else {
      this.buffer.set(bytes, this.end);
      this.end += bytes.length;
    }
    return this.end;
  }

  text(text: string): void {
    if (3 * text.length > PIECE_BYTES) return void this.bytes(Buffer.from(text));
    if (this.end + 3 * text.length > PIECE_BYTES) this.flush();
    this.end += this.buffer.write(text, this.end);
  }

  flush(): void {
    const { end } = this;
    this.end = 0;
    if (end > 0) this.write(this.buffer.subarray(0, end));
  }
}
