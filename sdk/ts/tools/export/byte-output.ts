// Writes numbers and prepared bytes straight into a buffer. Strings would cost several times as much for each call.

const PIECE_BYTES = 1 << 18;
const BILLION = 1e9;
const ZERO = 48;
/** Two digits at a time, as a little-endian word. */
const DIGIT_PAIRS = Uint16Array.from(
  { length: 100 },
  (_, n) => ZERO + Math.floor(n / 10) + ((ZERO + (n % 10)) << 8),
);

export function varintSize(value: number): number {
  let size = 1;
  for (let limit = 128; value >= limit; limit *= 128) size++;
  return size;
}

export class ByteOutput {
  private readonly buffer = Buffer.allocUnsafeSlow(PIECE_BYTES);
  private readonly view = new DataView(this.buffer.buffer);
  private length = 0;

  /** `write` must not keep the bytes that it is given. */
  constructor(private readonly write: (bytes: Uint8Array) => void) {}

  byte(value: number): void {
    this.makeRoom(1);
    this.buffer[this.length++] = value;
  }

  bytes(bytes: Uint8Array): void {
    this.makeRoom(bytes.length);
    if (bytes.length > PIECE_BYTES) return this.write(bytes);
    this.buffer.set(bytes, this.length);
    this.length += bytes.length;
  }

  text(text: string): void {
    if (3 * text.length > PIECE_BYTES) return this.bytes(Buffer.from(text));
    this.makeRoom(3 * text.length);
    this.length += this.buffer.write(text, this.length);
  }

  /** A whole number, 0 or more. */
  decimal(value: number): void {
    if (value > Number.MAX_SAFE_INTEGER) return this.text(String(BigInt(value)));
    if (value < BILLION) return this.leadingDigits(value | 0);
    const billions = Math.floor(value / BILLION);
    this.decimal(billions);
    this.digits((value - billions * BILLION) | 0, 9);
  }

  /** The 64-bit number at that place, exactly, which a double would not be after 104 days' worth of nanoseconds. */
  decimalAt(view: DataView, at: number): void {
    const high = view.getUint32(at + 4, true);
    if (high < 1 << 20) this.decimal(high * 2 ** 32 + view.getUint32(at, true));
    else this.largeDecimal(high, view.getUint32(at, true));
  }

  /** The last `count` digits of a number below 2^31. */
  digits(value: number, count: number): void {
    this.makeRoom(count);
    const { view, length: start } = this;
    let at = start + count;
    this.length = at;
    let rest = value;
    for (; at - start >= 2; at -= 2) {
      const hundreds = (rest / 100) | 0;
      view.setUint16(at - 2, DIGIT_PAIRS[rest - hundreds * 100] as number, true);
      rest = hundreds;
    }
    if (at > start) view.setUint8(start, ZERO + (rest % 10));
  }

  /** Protobuf's, of a whole number from 0 to 2^53. */
  varint(value: number): void {
    this.makeRoom(8);
    const { buffer } = this;
    let { length } = this;
    let rest = value;
    while (rest > 0x7fffffff) {
      const higher = Math.floor(rest / 128);
      buffer[length++] = (rest - higher * 128) | 128;
      rest = higher;
    }
    let small = rest | 0;
    for (; small >= 128; small >>= 7) buffer[length++] = small | 128;
    buffer[length++] = small;
    this.length = length;
  }

  word(value: number): void {
    this.makeRoom(4);
    this.view.setUint32(this.length, value, true);
    this.length += 4;
  }

  flush(): void {
    const { length } = this;
    this.length = 0;
    if (length > 0) this.write(this.buffer.subarray(0, length));
  }

  private leadingDigits(value: number): void {
    let count = 1;
    for (let limit = 10; count < 9 && value >= limit; limit *= 10) count++;
    this.digits(value, count);
  }

  private largeDecimal(high: number, low: number): void {
    // Long division by a billion, with 16 bits at a time so that each step is exact.
    const first = (high % BILLION) * 2 ** 16 + (low >>> 16);
    const second = (first % BILLION) * 2 ** 16 + (low & 0xffff);
    const upper = Math.floor(high / BILLION) * 2 ** 16 + Math.floor(first / BILLION);
    this.decimal(upper * 2 ** 16 + Math.floor(second / BILLION));
    this.digits(second % BILLION, 9);
  }

  private makeRoom(bytes: number): void {
    if (this.length + bytes > PIECE_BYTES) this.flush();
  }
}
