// IEEE 754 in whole numbers: a reference that shares nothing with the host's or the interpreter's rounding.

/** mantissa * 2 ** exponent */
export interface Exact {
  mantissa: bigint;
  exponent: number;
}
export type Real = number | Exact;

/** In the order of the MODE register's values. */
export const ROUNDINGS = ['nearest', 'up', 'down', 'zero'] as const;
export type Rounding = (typeof ROUNDINGS)[number];

export function bitLength(value: bigint): number {
  return value === 0n ? 0 : value.toString(2).length;
}

export function isNegative(value: number): boolean {
  return value < 0 || Object.is(value, -0);
}

export class Format {
  readonly sign: bigint;
  readonly infinity: bigint;
  readonly smallestNormal: bigint;
  readonly quietBit: bigint;
  /** That of the last bit of a denormal. */
  private readonly lowestExponent: number;

  constructor(
    readonly bits: number,
    readonly fractionBits: number,
  ) {
    this.sign = 1n << BigInt(bits - 1);
    this.smallestNormal = 1n << BigInt(fractionBits);
    this.infinity = this.sign - this.smallestNormal;
    this.quietBit = this.smallestNormal / 2n;
    this.lowestExponent = 2 - 2 ** (bits - fractionBits - 2) - fractionBits;
  }

  magnitude(bits: bigint): bigint {
    return bits & (this.sign - 1n);
  }

  isNan(bits: bigint): boolean {
    return this.magnitude(bits) > this.infinity;
  }

  isSignalling(bits: bigint): boolean {
    return this.isNan(bits) && (bits & this.quietBit) === 0n;
  }

  flush(bits: bigint): bigint {
    return this.magnitude(bits) < this.smallestNormal ? bits & this.sign : bits;
  }

  exact(bits: bigint): Exact {
    const biased = Number(this.magnitude(bits) / this.smallestNormal);
    const mantissa = (bits % this.smallestNormal) + (biased > 0 ? this.smallestNormal : 0n);
    return {
      mantissa: bits & this.sign ? -mantissa : mantissa,
      exponent: this.lowestExponent + Math.max(biased - 1, 0),
    };
  }

  value(bits: bigint): number {
    if (this.isNan(bits)) return NaN;
    const { mantissa, exponent } = this.exact(this.magnitude(bits));
    const size = this.magnitude(bits) === this.infinity ? Infinity : Number(mantissa) * 2 ** exponent;
    return bits & this.sign ? -size : size;
  }

  round(real: Real, rounding: Rounding = 'nearest'): bigint {
    if (typeof real !== 'number') return this.roundExact(real, rounding);
    if (Number.isNaN(real)) return this.infinity | this.quietBit;
    const sign = isNegative(real) ? this.sign : 0n;
    return sign | (Number.isFinite(real) ? this.roundExact(exact(real), rounding) : this.infinity);
  }

  private roundExact({ mantissa, exponent }: Exact, rounding: Rounding): bigint {
    if (mantissa === 0n) return 0n;
    const negative = mantissa < 0n;
    const size = negative ? -mantissa : mantissa;
    const unit = Math.max(exponent + bitLength(size) - this.fractionBits - 1, this.lowestExponent);
    const dropped = BigInt(unit - exponent);
    let kept = size >> dropped;
    const rest = dropped > 0n ? size - (kept << dropped) : 0n;
    const away = rounding === (negative ? 'down' : 'up');
    if (rest > 0n) {
      const half = 1n << (dropped - 1n);
      if (rounding === 'nearest' ? rest > half || (rest === half && kept % 2n === 1n) : away) kept++;
    }
    const bits = BigInt(unit - this.lowestExponent) * this.smallestNormal + kept;
    const largest = rounding === 'nearest' || away ? this.infinity : this.infinity - 1n;
    return (negative ? this.sign : 0n) | (bits > largest ? largest : bits);
  }
}

export const FORMATS = { f16: new Format(16, 10), f32: new Format(32, 23), f64: new Format(64, 52) };
export const BFLOAT = new Format(16, 7);
export type FloatKind = keyof typeof FORMATS;

const scratch = new DataView(new ArrayBuffer(8));

export function exact(value: number): Exact {
  scratch.setFloat64(0, value);
  return FORMATS.f64.exact(scratch.getBigUint64(0));
}

export function product(a: number, b: number): Real {
  if (a === 0 || b === 0 || !Number.isFinite(a) || !Number.isFinite(b)) return a * b;
  const [x, y] = [exact(a), exact(b)];
  return { mantissa: x.mantissa * y.mantissa, exponent: x.exponent + y.exponent };
}

export function sum(a: Real, b: number): Real {
  if (typeof a === 'number' && (a === 0 || !Number.isFinite(a))) return a + b;
  if (!Number.isFinite(b)) return b;
  const [x, y] = [typeof a === 'number' ? exact(a) : a, exact(b)];
  const exponent = Math.min(x.exponent, y.exponent);
  const align = (term: Exact): bigint => term.mantissa << BigInt(term.exponent - exponent);
  return { mantissa: align(x) + align(y), exponent };
}

export function fused(a: number, b: number, c: number): Real {
  return sum(product(a, b), c);
}

export function scaled(value: number, power: number): Real {
  if (value === 0 || !Number.isFinite(value)) return value;
  const { mantissa, exponent } = exact(value);
  return { mantissa, exponent: exponent + Math.max(-5000, Math.min(power, 5000)) };
}
