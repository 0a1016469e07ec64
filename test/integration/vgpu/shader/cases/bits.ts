// References for bit operations, done the slow and obvious way.
import { bitLength } from '../floats.js';

export const PREDICATES: Record<string, (a: bigint | number, b: bigint | number) => boolean> = {
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  gt: (a, b) => a > b,
  ge: (a, b) => a >= b,
  eq: (a, b) => a === b,
  lg: (a, b) => a < b || a > b,
};

function digits(value: bigint, width: number): string {
  return BigInt.asUintN(width, value).toString(2).padStart(width, '0');
}

export function ones(value: bigint, width: number): bigint {
  return BigInt(digits(value, width).replaceAll('0', '').length);
}

export function reversed(value: bigint, width: number): bigint {
  return BigInt(`0b${digits(value, width).split('').reverse().join('')}`);
}

/** These three give -1 if there is no such bit. */
export function firstOneFromTop(value: bigint, width: number): bigint {
  return BigInt(digits(value, width).indexOf('1'));
}

export function firstOneFromBottom(value: bigint, width: number): bigint {
  return firstOneFromTop(reversed(value, width), width);
}

export function firstUnlikeSign(value: bigint, width: number): bigint {
  return BigInt(digits(value, width).indexOf(value < 0n ? '0' : '1'));
}

export function field(value: bigint, at: bigint | number, width: bigint | number, signed: boolean): bigint {
  const shifted = value >> BigInt(at);
  return signed ? BigInt.asIntN(Number(width), shifted) : BigInt.asUintN(Number(width), shifted);
}

export function sorted(...values: bigint[]): bigint[] {
  return values.sort((a, b) => Number(a - b));
}

export function least(...values: bigint[]): bigint {
  return sorted(...values)[0] ?? 0n;
}

export function greatest(...values: bigint[]): bigint {
  return sorted(...values).at(-1) ?? 0n;
}

export function absolute(value: bigint): bigint {
  return value < 0n ? -value : value;
}

/** The result of an unsigned 32-bit operation, and whether it carried or borrowed. */
export function withCarry(exact: bigint): [bigint, boolean] {
  return [exact, exact < 0n || bitLength(exact) > 32];
}
