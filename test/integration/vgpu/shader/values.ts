// Seeded operands, about half of them from the edges of their type.
import { type FloatKind, type Format, FORMATS } from './floats.js';

export type IntegerKind = `${'u' | 'i'}${16 | 32 | 64}`;
export type Kind = IntegerKind | FloatKind;

export function widthOf(kind: Kind): number {
  return Number(kind.slice(1));
}

export function formatOf(kind: Kind): Format | undefined {
  return kind.startsWith('f') ? FORMATS[kind as FloatKind] : undefined;
}

/** Signed integers become negative; floats stay as their bits. */
export function interpret(kind: Kind, bits: bigint): bigint {
  return kind.startsWith('i') ? BigInt.asIntN(widthOf(kind), bits) : BigInt.asUintN(widthOf(kind), bits);
}

export function saturate(kind: Kind, value: bigint): bigint {
  const count = 1n << BigInt(widthOf(kind));
  const least = kind.startsWith('i') ? -count / 2n : 0n;
  return value < least ? least : value >= least + count ? least + count - 1n : value;
}

const ORDINARY_FLOATS = [0.25, 0.5, 1, 1.5, 2, 2.5, 3, 2 ** 15, 2 ** 16, 2 ** 31, 2 ** 32];

export class Random {
  private state = 0x9e3779b9;

  constructor(seed: string) {
    for (const character of seed) this.state = Math.imul(this.state, 31) + character.charCodeAt(0) || 1;
  }

  /** xorshift32, with its linearity multiplied away. */
  word(): number {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return Math.imul(this.state, 0x2545f491) >>> 0;
  }

  below(limit: number): number {
    return Math.floor((this.word() / 2 ** 32) * limit);
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }

  bits(count: number): bigint {
    return BigInt.asUintN(count, (BigInt(this.word()) << 32n) | BigInt(this.word()));
  }

  value(kind: Kind): bigint {
    const format = formatOf(kind);
    const width = widthOf(kind);
    if (this.below(4) === 0) return this.bits(width);
    return format ? this.float(format) : BigInt.asUintN(width, this.integer(width));
  }

  private integer(width: number): bigint {
    const nudge = BigInt(this.below(3) - 1);
    const boundary = 1n << BigInt(this.pick([width, width - 1, this.below(width)]));
    return this.pick([
      nudge,
      boundary + nudge,
      nudge - boundary,
      BigInt(this.below(70)),
      this.bits(width / 2),
    ]);
  }

  private float(format: Format): bigint {
    const { smallestNormal, infinity, quietBit, fractionBits } = format;
    const fraction = this.bits(fractionBits);
    const nearOne = format.round(2 ** (this.below(17) - 8)) + fraction;
    const special = [0n, 1n, smallestNormal - 1n, smallestNormal, infinity - 1n, infinity];
    const magnitude = this.pick([
      this.pick([...special, infinity + 1n, infinity + quietBit]),
      format.round(this.pick(ORDINARY_FLOATS)) - BigInt(this.below(2)),
      this.pick([0n, smallestNormal, infinity - smallestNormal]) + fraction,
      nearOne,
      nearOne & -(1n << BigInt(fractionBits >> 1)), // short, so that sums and products fall on ties
    ]);
    return magnitude | (this.below(2) ? format.sign : 0n);
  }
}
